import subprocess

import pytest
import requests

from tests.support.model_server import KEY_VARIABLES, Fail, ModelServer, Say, Shell, pointed_at

PROMPT = "Create hello.txt"
COMMANDS = {
    "claude": ["claude", "-p", PROMPT, "--allowedTools", "Bash", "--permission-mode", "acceptEdits"],
    "codex": ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", PROMPT],
    "opencode": ["opencode", "run", "--auto", PROMPT],
    "gemini": ["gemini", "--skip-trust", "--approval-mode", "yolo", "-p", PROMPT],
    "kimi": ["kimi", "-p", PROMPT],
    "grok": ["grok", "--always-approve", "-p", PROMPT],
}


@pytest.fixture
def run_cli(agent_clis, tmp_path):
    def run(name, url):
        aim = pointed_at(name, url)
        home, work = tmp_path / "home", tmp_path / "work"
        home.mkdir()
        work.mkdir()
        for path, text in aim["files"].items():
            (home / path).parent.mkdir(parents=True)
            (home / path).write_text(text)
        env = {"HOME": str(home), "PATH": f"{agent_clis}/bin:/usr/bin:/bin", KEY_VARIABLES[name]: "dummy", **aim["env"]}
        argv = COMMANDS[name] + aim["argv"]
        return subprocess.run(argv, cwd=work, env=env, input="", capture_output=True, text=True, timeout=120)

    return run


def ask(server, *tools):
    body = {"model": "m", "messages": [{"role": "user", "content": "hi"}], "tools": [{"name": name} for name in tools]}
    return requests.post(f"{server.url}/v1/messages", json=body, timeout=10).json()["content"][0]


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_real_cli_makes_a_tool_call(name, run_cli, tmp_path):
    def script(request):
        return Say("All written.") if request.tool_results else Shell("""echo 'a "b" é' > hello.txt""")

    with ModelServer(script) as server:
        result = run_cli(name, server.url)

    assert result.returncode == 0, result.stderr
    assert "All written." in result.stdout
    assert (tmp_path / "work/hello.txt").read_text() == 'a "b" é\n'
    assert [(request.key, request.tool_results) for request in server.requests] == [("dummy", 0), ("dummy", 1)]
    assert all(PROMPT in request.text and request.model for request in server.requests)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "wording"),
    [("codex", "hit your usage limit"), ("kimi", "for this billing cycle"), ("grok", "usage balance exhausted")],
)
def test_clis_that_share_an_api_get_their_own_vendors_error(name, wording, run_cli):
    with ModelServer(lambda request: Fail("usage_limit")) as server:
        result = run_cli(name, server.url)

    assert result.returncode == 1
    assert wording in result.stderr


def test_only_side_requests_bypass_the_script():
    with ModelServer(lambda request: Say("scripted")) as server:
        replies = [ask(server, *tools)["text"] for tools in ([], ["set_title"], ["Bash"], ["Read", "Grep"])]

    assert replies == ["Untitled", "Untitled", "scripted", "scripted"]
    assert len(server.requests) == 2


def test_a_broken_script_fails_the_test():
    with pytest.raises(TypeError, match="not None"), ModelServer(lambda request: None) as server:
        ask(server, "Bash")
