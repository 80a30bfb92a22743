import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer, Say, Shell
from tests.support.project import COMMANDS
from tests.support.real_agents import aimed_at

DEMO = Path(__file__).parents[2] / "examples/demo.py"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What it printed, its project, and the home that it was given. It has an active virtualenv and no git identity."""
    home, temporary = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("a tmp")
    env = {"PATH": f"{COMMANDS}:/usr/bin:/bin", "VIRTUAL_ENV": sys.prefix, "HOME": home, "TMPDIR": temporary}
    ran = subprocess.run(
        [sys.executable, DEMO], env=env | {"AGENT_HARNESS_CHAIN": "codex"}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout, next(temporary.glob("goalmake-demo-*/invoices")), home


def test_the_findings_go_to_zero_and_the_harmful_fix_is_reverted(demo):
    said, project, home = demo
    state = json.loads((project / "docs/features/lint/goal_state.json").read_text())
    assert (state["verdict"], state["baseline"], state["history"][-1]["measurement"]) == ("GOAL ACHIEVED", 7, 0)
    assert [entry["outcome"] for entry in state["history"]] == ["regression", *["kept"] * 5]
    assert "test_csv" in (project / ".goalmake/run/lint/logs/develop-1.log").read_text()
    for words in ("no model", "executed 1 test block; none failed", "git merge goalmake/lint"):
        assert words in said
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_the_commands_that_it_ends_with_work(demo, agent_clis, tmp_path):
    def script(request):
        if "Adversarial tests" in request.text:
            return Say("## Adversarial tests\n\n```sh\npytest -q\n```\n\nVerdict: APPROVED")
        return Say("Fixed them.") if request.tool_results else Shell("git diff HEAD goalmake/lint | patch -p1")

    commands = demo[0].partition("with no sandbox):\n")[2].partition("\nIn a repository")[0]
    with ModelServer(script) as server:
        fields, key = aimed_at("claude", server.url)
        env = {"PATH": f"{agent_clis}/bin:/usr/bin:/bin", "HOME": tmp_path, **key}
        env["AGENT_HARNESS_CONFIG"] = json.dumps({"claude": fields})
        ran = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ran.returncode == 0 and "GOAL ACHIEVED" in ran.stdout and "Agent: claude" in ran.stdout, ran
