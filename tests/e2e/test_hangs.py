"""Children that would hang a run or flood it. Each sleeps for longer than a test may take."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.project import DO_A_CHORE, PYTHON, chores, goal, reply, wait_for
from tests.support.warm import Warm, is_gone

slow = pytest.mark.slow
FOR_EVER = "sleep 900"


@pytest.fixture
def project(tmp_path):
    return Warm(tmp_path, chores(1))


def develop(project, code=0, **inputs):
    return project.goalmake("goal:develop", *goal(**inputs), code=code)


def limit(project, stage, timeout):
    project.write(".goalmake/pipelines/goal.yaml", f"extends: goal\nstages:\n  {stage}: {{timeout: {timeout}}}\n")


def all_end(project, count):
    pids = [int(pid) for pid in (project.desk / "pids").read_text().split()]
    assert len(pids) == count
    wait_for(lambda: all(map(is_gone, pids)), seconds=10)


def test_children_that_hold_a_pipe_or_leave_the_group_die_with_their_command(project):
    leave = f"import subprocess; print(subprocess.Popen({FOR_EVER.split()}, start_new_session=True, stdout=2).pid)"
    litter = f'{FOR_EVER} & echo $! >> {project.desk}/pids; {PYTHON} -c "{leave}" >> {project.desk}/pids'
    project.script("develop", f"{litter}; {DO_A_CHORE}")
    project.configure(verify=f"{litter}; sh check.sh")
    develop(project)
    assert project.outcomes() == ["kept"]
    all_end(project, 6)


@slow
def test_an_agent_that_prints_its_result_and_never_exits(project):
    result = json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": "Emptied the list."})
    project.script("develop", f": > chores.txt; echo $$ > {project.desk}/pids; {reply(result)}; exec {FOR_EVER}")
    project.env["ANTHROPIC_API_KEY"] = "a-dummy-key"
    project.configure(agents={"chain": ["claude"], "harnesses": {"claude": {"binary": str(project.desk / "scripted")}}})
    develop(project)
    [entry] = project.state()["history"]
    assert (entry["outcome"], entry["change_summary"]) == ("kept", "Emptied the list.")
    all_end(project, 1)


@slow
def test_an_agent_that_ignores_its_deadline_is_killed_and_its_edits_are_judged(project):
    limit(project, "develop", "2s")
    stubborn = f"echo $$ >> {project.desk}/pids; trap '' TERM; {FOR_EVER}"
    project.script("develop", f"{DO_A_CHORE}; {stubborn}", {1: stubborn})
    develop(project)
    assert project.outcomes() == ["error", "kept"]
    all_end(project, 2)


@slow
@pytest.mark.parametrize("stage", ["verify_all", "criterion"])
def test_a_check_that_never_ends_is_a_regression(project, stage):
    limit(project, stage, "2s")
    hang = f"if test -e slow; then echo $$ >> {project.desk}/pids; exec {FOR_EVER}; fi; "
    project.configure(verify=hang * (stage == "verify_all") + "sh check.sh")
    project.script("develop", DO_A_CHORE, {1: f"touch slow; {DO_A_CHORE}"})
    develop(project, criterion=hang * (stage == "criterion") + "wc -l < chores.txt")
    assert project.outcomes() == ["regression", "kept"]
    all_end(project, 1)


@slow
def test_no_child_can_prompt_on_the_terminal_that_started_the_run(project):
    ask = f"(read answer < /dev/tty) 2> /dev/null || read answer || echo unanswered >> {project.desk}/prompts"
    project.program("asks", f"#!/bin/sh\ncat > /dev/null; {ask}; exit 1\n")
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", str(project.desk / "asks"))
    credentials = f"echo url=https://example.invalid | git credential fill 2> {project.desk}/credentials"
    project.script("develop", f"{ask}; {credentials}; {DO_A_CHORE}")
    project.configure(setup=ask, verify=f"{ask}; sh check.sh")
    window, terminal = pty.openpty()
    take = ["sh", "-c", f'exec {PYTHON} -c "$0" "$@"']
    take.append("import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execvp('doit', sys.argv[1:])")
    options = {"cwd": project.root, "env": project.env, "stdin": terminal, "start_new_session": True}
    done = subprocess.run([*take, "doit", "goal:develop", *goal()], capture_output=True, timeout=100, **options)
    for descriptor in (window, terminal):
        os.close(descriptor)
    assert done.returncode == 0, done
    assert len((project.desk / "prompts").read_text().split()) == 6  # Two setups, two checks, the agent, the signer.
    assert "terminal prompts disabled" in (project.desk / "credentials").read_text()


@slow
def test_a_signer_that_waits_for_ever_is_given_up_once(tmp_path):
    project = Warm(tmp_path, chores(2))
    project.program("signer", f"#!/bin/sh\necho $$ >> {project.desk}/pids; exec {FOR_EVER}\n")
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", str(project.desk / "signer"))
    assert "Commits are not signed: it waited for a prompt" in develop(project)
    assert project.outcomes() == ["kept", "kept"]
    all_end(project, 1)


@slow
@pytest.mark.parametrize("flood", ["head -c 100000000 /dev/urandom", "head -c 100000000 /dev/zero | tr '\\0' '\\377'"])
def test_100_mb_that_is_not_utf8_takes_bounded_memory_and_leaves_a_small_record(project, flood):
    develop(project, task="quiet")
    usual = project.megabytes
    project.script("develop", DO_A_CHORE, {2: f"touch loud; {flood}"})
    project.configure(verify=f"if test -e loud; then {flood} >&2; exit 1; fi")
    said = develop(project)
    assert project.outcomes() == ["regression", "kept"]
    assert project.megabytes < usual + 100
    assert len(said) < 10_000 and len(project.prompt("develop", 3)) < 20_000
    assert max(path.stat().st_size for path in project.artifact("").iterdir()) < 50_000
    assert max(path.stat().st_size for path in project.root.glob(".goalmake/run/t/logs/*")) < 70_000_000
