import json
import subprocess

import pytest

from goalmake import documents
from goalmake.errors import Refused
from goalmake.forge.workflow import render

SOURCE = "goalmake[cluster] @ git+https://git.test/o/goalmake@v1#x='a\"; $(touch y) \\ __SECRETS__"

# What actions/github-script hands to a script, over a repository of five items.
HARNESS = """
const [script, payloads] = JSON.parse(require("fs").readFileSync(0, "utf8"));
const pull = (ref, id) => ({ data: { head: { ref, repo: id && { id } }, base: { repo: { id: 1 } } } });
const pulls = { 8: pull("goalmake/issue-7", 1), 9: pull("goalmake/issue-7", 2), 10: pull("mine", 1) };
const item = (number) => ({ number: Number(number), pull_request: pulls[number] });
const github = {
  paginate: async (list, { labels }) => (labels === "Blocked" ? [3, 7, 8, 9].map(item) : []),
  rest: {
    issues: { get: async ({ issue_number }) => ({ data: item(issue_number) }) },
    pulls: { get: async ({ pull_number }) => pulls[pull_number] },
  },
};
const route = new (async () => {}).constructor("github", "context", script);
Promise.all(payloads.map((payload) => route(github, { payload, repo: {} })))
  .then((routes) => console.log(JSON.stringify(routes)));
"""


@pytest.fixture(scope="module")
def jobs():
    return documents.parse(render(SOURCE, ["ANTHROPIC_API_KEY", "GITHUB_TOKEN"]), "goalmake.yml").plain()["jobs"]


@pytest.mark.parametrize("secrets", [[], ["ANTHROPIC_API_KEY", "ANTHROPIC_API_KEY_2", "anthropic_api_key"]])
def test_actionlint_passes_it(tool, secrets):
    lint = subprocess.run([tool("actionlint"), "-"], input=render(SOURCE, secrets), capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")


def test_no_text_reaches_a_shell_line(jobs):
    steps = [step for job in jobs.values() for step in job["steps"]]
    lines = [step["run"] for step in steps if "run" in step]
    assert lines == ['pipx install "$GOALMAKE_SOURCE"', 'exec goalmake issue event="$GITHUB_EVENT_PATH"']
    assert "${{" not in steps[0]["with"]["script"]
    assert steps[-2]["env"] == {"GOALMAKE_SOURCE": SOURCE}


def test_only_the_last_step_has_secrets(jobs):
    *earlier, last = jobs["work"]["steps"]
    assert "secrets." not in json.dumps([jobs["route"], earlier])
    assert last["env"]["ANTHROPIC_API_KEY"] == "${{ secrets.ANTHROPIC_API_KEY }}"
    assert earlier[0]["with"]["persist-credentials"] == "false"


def test_an_issue_and_its_pull_request_share_a_queue(jobs, tool):
    routes = [
        ({"issue": {"number": 7}}, [7]),
        ({"issue": {"number": 8, "pull_request": {}}}, [7]),
        ({"pull_request": {"number": 8, "head": {}}}, [7]),
        ({"issue": {"number": 9, "pull_request": {}}}, []),
        ({"pull_request": {"number": 10, "head": {}}}, []),
        ({"schedule": "23 * * * *"}, [3, 7]),
        ({"inputs": {"issue": ""}}, [3, 7]),
        ({"inputs": {"issue": " #8"}}, [7]),
    ]
    sent = json.dumps([jobs["route"]["steps"][0]["with"]["script"], [payload for payload, _ in routes]])
    found = subprocess.run([tool("node"), "-e", HARNESS], input=sent, stdout=subprocess.PIPE, text=True, check=True)
    assert json.loads(found.stdout) == [issues for _, issues in routes]
    assert jobs["work"]["concurrency"]["group"] == "goalmake-issue-${{ matrix.issue }}"


@pytest.mark.parametrize("source", [" ", "a\nb", "--index-url=x", "${{ secrets.X }}", "git+https://me:pw@git.test/a"])
def test_an_unsafe_source_is_refused(source):
    with pytest.raises(Refused, match="install"):
        render(source, [])


@pytest.mark.parametrize("name", ["", "A B", "A }}", "2A", "github_key", "AGENT_HARNESS_CONFIG"])
def test_a_bad_secret_name_is_refused(name):
    with pytest.raises(Refused, match="secret"):
        render("./goalmake", [name])
