"""`candidates=N`: several attempts at once, under the rules of a serial run."""

import os
import signal

import psutil
import pytest

from tests.support.project import DO_HARM, DO_NOTHING, Project, chores, goal, wait_for

FILES = chores() | {f"todo/{name}": "x\n" for name in [".keep", *"abcdefgh"]}
COUNT = "ls todo | wc -l"
NOTE = '> "$desk/develop.$call/note"'


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


def by_attempt(project, scripts, usual=DO_NOTHING):
    cases = "".join(f"{number}) {script};;\n" for number, script in scripts.items())
    project.script("develop", f"case $GOALMAKE_ATTEMPT in\n{cases}*) {usual};;\nesac")


def command(**inputs):
    return ["goalmake", "goal:develop", *goal(**{"criterion": COUNT} | inputs)]


def results(project):
    return {entry["attempt"]: entry["outcome"] for entry in project.state()["history"]}


def use_harness(project, **fields):
    harness = {"binary": str(project.desk / "scripted"), **fields}
    project.configure(agents={"chain": ["scripted"], "harnesses": {"scripted": harness}})


def test_the_best_is_kept_and_the_other_gains_are_replayed_and_judged_again(tmp_path):
    check = chores()["check.sh"] + "! { test -e left && test -e right; }\n"
    project = Project(tmp_path, FILES | {"check.sh": check})
    together = 'until [ -d "$desk/develop.7" ]; do sleep 0.02; done'
    scripts = {
        1: "rm todo/a; echo Small.",
        2: "rm todo/[bcd]; echo best > chores.txt; touch left; echo Best.",
        3: "rm todo/e; echo other > chores.txt",
        4: "rm todo/f; touch right",
        5: "rm todo/b",
        6: "rm todo/g; echo true > check.sh",
        7: DO_HARM,
    }
    by_attempt(project, {number: f"{together}; {script}" for number, script in scripts.items()})

    project.run(*command(candidates=7, until="<= 4"))

    outcomes = ["kept", "kept", "error", "regression", "discarded", "rejected", "regression"]
    assert results(project) == dict(enumerate(outcomes, 1)) and len(project.outcomes()) == 7
    assert project.subjects() == ["Best.", "Small."] and project.state()["iterations_used"] == 3
    assert [entry["measurement"] for entry in project.state()["history"] if entry["outcome"] == "kept"] == [5, 4]
    assert project.git("show", "refs/goalmake/t/attempts/3:chores.txt") == "other\n"
    assert project.git("status", "--porcelain", cwd=project.worktree()) == ""
    prompts = [project.prompt("develop", call) for call in range(1, 8)]
    assert len({prompt.partition("Look for")[2].partition("\n")[0] for prompt in prompts}) == 7
    assert all(prompt.count(" was given ") == 6 for prompt in prompts)


def test_a_round_is_no_larger_than_the_iterations_left_and_shares_the_money_left(project):
    use_harness(
        project,
        env={"SHARE": "{{ max_cost }}"},
        output=[{"when": {"type": "done"}, "reply": "text", "cost": "cost", "ending": "success", "final": True}],
    )
    done = """echo '{"type": "done", "text": "Done.", "cost": 1}'"""
    project.script("develop", f"echo $SHARE {NOTE}; touch $GOALMAKE_ATTEMPT.txt; {done}")

    assert "4 iterations is spent" in project.run(*command(candidates=3, max_iterations=4, max_cost=6), code=1)
    assert "$6 is spent" in project.run(*command(candidates=2, max_iterations=20), code=1)

    shares = [float((project.desk / f"develop.{call}/note").read_text()) for call in range(1, 7)]
    assert shares == [2, 2, 2, 3, 1, 1] and project.calls("develop") == 6


def test_five_fruitless_rounds_stop_the_run(project):
    project.script("develop", "exit 1")
    assert "5 rounds of candidates in a row" in project.run(*command(candidates=2), code=1)
    assert results(project) == dict.fromkeys(range(1, 11), "error") and project.state()["iterations_used"] == 0


@pytest.mark.slow
def test_the_deadline_cuts_off_every_candidate_and_their_edits_are_judged(project):
    by_attempt(project, {1: "rm todo/a; sleep 300"}, "sleep 300")
    assert "min is spent" in project.run(*command(candidates=2, max_minutes=0.05), code=1)
    assert results(project) == {1: "kept", 2: "error"}


@pytest.mark.slow
def test_candidates_rotate_accounts_and_those_left_without_quota_go_on_later(project):
    use_harness(project, credentials=["KEY"], errors={"quota": "out of credits"})
    project.env |= {"KEY": "first-account", "KEY_2": "second-account"}
    spent = "{ echo out of credits, resets in 2h >&2; exit 1; }"
    first = f'[ $KEY = first-account ] && {spent}; rm todo/a; touch "$desk/one"'
    second = f'[ $KEY = third-account ] || {{ until [ -e "$desk/one" ]; do sleep 0.02; done; rm -f todo/b; {spent}; }}'
    by_attempt(project, {1: first, 2: second})

    project.run(*command(candidates=2, until="<= 6"), code=75)
    assert results(project) == {1: "kept"}

    project.env["KEY_3"] = "third-account"
    project.run(*command(candidates=2, until="<= 6"))
    assert results(project) == {1: "kept", 2: "kept"} and project.state()["iterations_used"] == 2


def test_ctrl_c_ends_agents_and_setup_and_saves_the_edits(project):
    hang = f"echo $$ >> {project.desk}/pids; exec sleep 300"
    project.configure(setup=f"case $PWD in */candidate-3) {hang};; esac")
    project.script("develop", f"touch half.txt; {hang}")
    pids = project.desk / "pids"
    with project.start(*command(candidates=3)) as run:
        wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 3)
        os.kill(run.pid, signal.SIGINT)
        output = run.communicate(timeout=60)[0]

    assert run.returncode == 130, output
    assert not any(psutil.pid_exists(int(pid)) for pid in pids.read_text().split())
    assert results(project) == dict.fromkeys((1, 2, 3), "interrupted")
    assert "half.txt" in project.git("ls-tree", "refs/goalmake/t/attempts/2")


@pytest.mark.slow
def test_with_samples_nothing_else_runs_while_measuring(project):
    events = project.desk / "events"
    work = f"echo begin >> {events}; {{}}; echo end >> {events}"
    by_attempt(project, {1: work.format("rm todo/a"), 2: work.format("sleep 1; rm todo/b")})
    measure = f"echo begin-measure >> {events}; sleep 0.01; echo end-measure >> {events}; {COUNT}"

    project.run(*command(candidates=2, samples=3, until="<= 6", criterion=measure))

    order = " ".join(events.read_text().split()).replace("begin-measure end-measure", "m")
    assert order.strip("m ").split() in (["begin", "begin", "end", "end"], ["begin", "end", "begin", "end"])
    assert project.outcomes() == ["kept", "kept"]


@pytest.mark.slow
def test_each_candidate_has_a_container_of_its_own(project, docker_image):
    import docker

    script = 'rm "todo/$(ls todo | sed -n ${GOALMAKE_ATTEMPT}p)"; test -e /.dockerenv && cat /etc/hostname'
    agents = {"chain": ["sh"], "harnesses": {"sh": {"binary": "sh", "argv": ["-c", script]}}}
    project.configure(agents=agents, sandbox={"kind": "docker", "image": docker_image})
    project.env["DOCKER_HOST"] = os.environ["DOCKER_HOST"]

    project.run(*command(candidates=3, until="<= 5"))

    assert project.outcomes() == ["kept"] * 3 and len(set(project.subjects())) == 3
    client = docker.from_env()
    assert not {container["Id"][:12] for container in client.api.containers(all=True)} & set(project.subjects())
    client.close()
