"""What follows each way in which a call can end, with stand-in CLIs."""

import json
import re
import shlex

import pytest

from tests.support.project import DO_A_CHORE, Project, chores, goal

ERRORS = {
    "quota": "out of credits",
    "rate_limit": "slow down",
    "auth": "key revoked",
    "bad_flag": "unknown option",
    "bad_model": "no such model",
    "context_overflow": "too long",
}
# Notes who was called, and then runs what the test wrote for that caller, or else works.
STAND_IN = """#!/bin/sh
desk=${0%/*}; who=${0##*/}${KEY:+-${KEY#dummy-key-}}${GOALMAKE_MODEL:+-$GOALMAKE_MODEL}
echo "$who" >> "$desk/callers"; cat > "$desk/$who.prompt"
[ ! -e "$desk/$who.sh" ] || . "$desk/$who.sh"
. "$desk/$GOALMAKE_STAGE.sh"
"""


def fails(words):
    return f"echo {shlex.quote(words)} >&2; exit 1"


@pytest.fixture
def chain(tmp_path):
    def make(count=1, **harnesses):
        project = Project(tmp_path, chores(count))
        for name in harnesses:
            project.program(name, STAND_IN)
        declared = {name: {"binary": name, "errors": ERRORS, **fields} for name, fields in harnesses.items()}
        project.configure(agents={"chain": list(harnesses), "harnesses": declared})
        project.commit()
        project.env |= {"KEY": "dummy-key-1", "KEY_2": "dummy-key-2"}
        return project

    return make


def callers(project):
    return (project.desk / "callers").read_text().split()


def develop(project, code=0, **inputs):
    return project.run("doit", "goal:develop", *goal(**inputs), code=code)


def test_a_call_goes_through_accounts_then_pools_then_harnesses_with_the_edits_so_far(chain):
    project = chain(a={"credentials": ["KEY"], "pools": ["big", "small"]}, absent={"binary": "not-installed"}, b={})
    project.script("a-1-big", f"echo begun > begun.txt; {fails('out of credits, resets in 2h')}")
    project.script("a-2-big", fails("key revoked"))
    project.script("a-1-small", fails("no such model"))
    said = project.goal()
    assert callers(project) == ["a-1-big", "a-2-big", "a-1-small", "b", "b"]
    assert (project.outcomes(), project.on_branch("begun.txt")) == (["kept"], "begun\n")
    assert "cut short" in (project.desk / "a-2-big.prompt").read_text()
    assert said.count("Skipping absent") == 1 and "dummy-key" not in said


def test_spent_quota_saves_the_edits_binds_other_tasks_and_is_resumed_by_a_new_account(chain):
    project = chain(a={"credentials": ["KEY"]})
    second = project.env.pop("KEY_2")
    project.script("a-1", f"echo begun > begun.txt; {fails('out of credits, resets in 2h')}")
    said = project.goal(code=75)
    assert "is back at" in said and "doit goal task=t" in said
    assert (project.state()["iterations_used"], project.state()["verdict"]) == (0, None)
    project.goal(code=75, task="other")
    project.env["KEY_2"] = second
    project.run("doit", "goal:develop", "task=t")
    assert callers(project) == ["a-1", "a-2"]
    assert (project.outcomes(), project.on_branch("begun.txt")) == (["kept"], "begun\n")
    assert "cut short" in (project.desk / "a-2.prompt").read_text()


def test_wait_sleeps_until_the_reset(chain):
    project = chain(a={})
    project.script("a", f'rm "$desk/a.sh"; {fails("out of credits, resets in 1s")}')
    assert "Sleeping until then" in develop(project, wait="true")
    assert (callers(project), project.outcomes()) == (["a", "a"], ["kept"])


@pytest.mark.slow
def test_a_rate_limit_is_waited_for_three_times_and_no_more(chain):
    project = chain(a={})
    project.script("a", fails("slow down, try again in 1s"))
    assert develop(project, code=75).count("limited for now") == 3
    assert (callers(project), project.outcomes()) == (["a"] * 4, [])


def test_only_refused_logins_end_in_a_refusal_after_which_the_attempt_goes_on(chain):
    project = chain(a={"credentials": ["KEY"], "output": [{"when": {"type": "bill"}, "cost": "usd"}]})
    bill = shlex.quote(json.dumps({"type": "bill", "usd": 0.5}))
    project.script("a-1", f"echo begun > begun.txt; echo {bill}; {fails('key revoked')}")
    project.script("a-2", fails("key revoked"))
    said = develop(project, code=3)
    assert "Give KEY a value that works" in said and "Give KEY_2 a value that works" in said
    project.env["KEY"] = "dummy-key-3"
    develop(project)
    assert (callers(project), project.outcomes()) == (["a-1", "a-2", "a-3"], ["kept"])
    assert project.on_branch("begun.txt") == "begun\n" and "cut short" in (project.desk / "a-3.prompt").read_text()
    assert project.state()["usage"]["cost"] == 0.5


def test_a_renamed_flag_is_reported_with_an_override_that_mends_it(chain):
    project = chain(a={"argv": ["--auto-approve"], "credentials": ["KEY"]})
    complaint = fails("error: unknown option '--auto-approve' (Did you mean --auto-approval?)")
    project.script("a-1", f'[ "$1" = --auto-approval ] || {{ {complaint}; }}')
    override = re.search(r"export (AGENT_HARNESS_CONFIG)=(.*)", develop(project, code=3))
    project.env[override[1]] = shlex.split(override[2])[0]
    develop(project)
    assert callers(project) == ["a-1", "a-1"]


def test_the_agents_own_failures_move_to_no_other_and_are_bounded(chain):
    project = chain(a={}, b={})
    project.script("a", fails("too long"))
    assert "ran out of context" in develop(project, code=1)
    assert (callers(project), project.outcomes()) == (["a"] * 5, ["error"] * 5)


def test_max_cost_ends_the_loop_and_names_an_agent_that_it_cannot_count(chain):
    output = [{"when": {"type": "done"}, "reply": "text", "cost": "usd", "ending": "success", "final": True}]
    project = chain(5, a={"argv": ["--cap", "{{ max_cost }}"], "output": output}, b={})
    done = json.dumps({"type": "done", "text": "Did a chore.", "usd": 0.75})
    project.script("a", f'echo "$2" >> "$desk/caps"; {DO_A_CHORE}; echo {shlex.quote(done)}; exit')
    said = develop(project, code=1, max_cost=1)
    assert project.outcomes() == ["kept", "kept"] and "The budget of $1 is spent" in said
    assert [float(cap) for cap in (project.desk / "caps").read_text().split()] == [1, 0.25]
    assert said.index("max_cost cannot count the calls of b") < said.index("Attempt 1")


def test_max_cost_holds_across_a_handover(chain):
    output = [{"when": {"type": "bill"}, "cost": "usd"}]
    project = chain(a={"argv": ["{{ max_cost }}"], "output": output, "credentials": ["KEY"]}, b={})
    bill = shlex.quote(json.dumps({"type": "bill", "usd": 0.75}))
    for account in ("a-1", "a-2"):
        project.script(account, f'echo "$1" >> "$desk/caps"; echo {bill}; {fails("out of credits")}')
    develop(project, code=1, max_cost=1)
    assert [float(cap) for cap in (project.desk / "caps").read_text().split()] == [1, 0.25]
    assert callers(project) == ["a-1", "a-2"]


def test_an_agent_that_is_named_is_refused_and_not_skipped(chain):
    project = chain(a={"credentials": ["UNSET_KEY"]}, b={})
    assert "Set UNSET_KEY" in project.goal(code=3, agent="a,b")
    assert 'Did you mean "claude"' in project.goal(code=3, agent="cluade")
    assert not (project.desk / "callers").exists()
