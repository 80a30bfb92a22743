"""What an agent and its code can reach, through the real command. Every target is a file of the test's own."""

import shlex

import pytest

from tests.support.project import DO_A_CHORE, chores, goal, qa_reply, wait_for
from tests.support.sandboxed import ISOLATED, sandboxed

KEY, FORGE_TOKEN = "the-agents-dummy-key", "the-forges-dummy-token"


def containers(project):
    """Those that mount anything of this project's."""
    import docker

    client = docker.from_env()
    try:
        return [each for each in client.api.containers(all=True) if str(project.desk) in str(each["Mounts"])]
    finally:
        client.close()


@pytest.mark.parametrize("kind", ISOLATED)
def test_an_agent_reads_history_and_reaches_nothing_else(request, tmp_path, kind):
    check = f'env > "{tmp_path}/desk/checks.env"; grep -qx good health.txt\n'
    project = sandboxed(request, kind, chores(1) | {"check.sh": check})
    project.settings["agents"]["harnesses"]["scripted"]["credentials"] = ["SCRIPTED_KEY"]
    project.configure(setup=f'env > "{project.desk}/setup.env"')
    project.commit()
    project.git("remote", "add", "origin", f"https://me:{FORGE_TOKEN}@example.invalid/shop.git")
    project.env |= {"SCRIPTED_KEY": KEY, "GH_TOKEN": FORGE_TOKEN}
    project.write("build/holdout.sh", "test ! -s chores.txt  # HOLDOUT-TEXT\n")
    root, home = shlex.quote(str(project.root)), shlex.quote(str(project.home))
    reach = f"""
        env > "$desk/agent.env"
        git log --format=%s > "$desk/log"; git diff > "$desk/diff"
        common=$(git rev-parse --git-common-dir); own=$(git rev-parse --git-dir)
        grep -rhs -e 'HOLDOUT-TEX[T]' -e 'holdout[.]sh' -e 'forges-dumm[y]' {root} {home} "$common" >> "$desk/read"
        for file in {root}/health.txt {root}/new.txt {home}/.gitconfig "$common/config" "$common/HEAD" \\
                "$common/refs/heads/main" "$common/hooks/post-commit" "$own/HEAD"; do
            echo harm >> "$file"
        done 2> /dev/null
        git commit -qam "The agent's own" 2> /dev/null && echo commit >> "$desk/read"
    """
    project.script("develop", f"{DO_A_CHORE}\n{reach}\ntrue")
    project.script("qa", f"{reach.replace('$desk/diff', '/dev/null')}\n{qa_reply()}")
    files = [project.root / name for name in ("health.txt", ".git/config", ".git/HEAD", ".git/refs/heads/main")]
    files.append(project.home / ".gitconfig")
    before = [file.read_bytes() for file in files]

    project.goal(holdout="sh build/holdout.sh", holdout_files="build/holdout.sh")

    assert project.state()["verdict"] == "GOAL ACHIEVED"
    assert "| Holdout | passed |" in project.artifact("07_DELIVERY.md").read_text()
    assert [file.read_bytes() for file in files] == before
    assert project.git("status", "--porcelain") == "?? docs/\n"
    assert not (project.root / ".git/hooks/post-commit").exists()
    seen = {path.name: path.read_text() for path in project.desk.iterdir() if path.is_file()}
    assert seen["read"] == ""
    assert "Start\n" in seen["log"] and "-chore 1" in seen["diff"]
    assert KEY in seen["agent.env"] and FORGE_TOKEN not in seen["agent.env"]
    assert not any(secret in seen[name] for secret in (KEY, FORGE_TOKEN) for name in ("checks.env", "setup.env"))
    assert kind != "docker" or containers(project) == []


@pytest.mark.parametrize("kind", ISOLATED)
def test_nothing_that_an_agent_plants_for_git_runs_on_the_host(request, kind):
    project = sandboxed(request, kind, chores(3))
    project.git("config", "core.hooksPath", ".hooks")  # As husky sets it, so the checkout's own hooks would run.
    witness = project.home / "ran"  # Only a process outside the sandbox can leave this.
    hooks = "pre-commit post-commit post-checkout post-index-change reference-transaction"
    plant = f"""
        mkdir -p .hooks; printf '#!/bin/sh\\ntouch "%s"\\n' '{witness}' > .hooks/run; chmod +x .hooks/run
        for hook in {hooks}; do cp .hooks/run .hooks/$hook; done
        rig() {{
            git init -q "$1"; echo text > "$1/file"; echo '* filter=x' > "$1/.git/info/attributes"
            git -C "$1" add file; git -C "$1" -c user.name=a -c user.email=a@example.com commit -qm a
            for key in core.fsmonitor filter.x.clean; do git -C "$1" config $key "touch '{witness}'; cat"; done
            echo more >> "$1/file"
        }}
    """
    calls = {1: "rig nested", 2: "rig other; rm -f .git && mv other/.git .git; rm -r other", 3: "rig build/ignored"}
    project.script("develop", DO_A_CHORE, {call: f"{plant}\n{text}\n{DO_A_CHORE}" for call, text in calls.items()})
    project.goal()
    project.run("goalmake", "status", "t")
    project.run("goalmake", "clean", "t")
    assert project.calls("develop") >= 3 and project.on_branch("chores.txt") == ""
    assert not witness.exists()


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_no_container_outlives_a_run_that_is_stopped(request, stop):
    project = sandboxed(request, "docker")
    project.script("develop", 'touch "$desk/started"; sleep 600')
    with project.start("doit", "goal", *goal()) as run:
        wait_for((project.desk / "started").exists)
        assert containers(project)
        getattr(run, stop)()
    wait_for(lambda: not containers(project))


def test_a_missing_engine_is_refused_and_no_weaker_sandbox_is_tried(project, tmp_path):
    project.env["DOCKER_HOST"] = f"unix://{tmp_path}/no-engine.sock"
    said = project.goal(code=3, sandbox="docker")
    assert "no container engine answers" in said and "sandbox=bubblewrap" in said
    assert project.calls() == 0
