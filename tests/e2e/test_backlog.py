"""`doit backlog`: its outcomes, endings, budgets and guards."""

import json
import shutil

import pytest

from tests.support.backlog import BUILD, OVERFLOW, PARTIAL, Shop, checklist
from tests.support.project import DO_HARM, DO_NOTHING, PYTHON, chores

PYTEST = f"{PYTHON} -m pytest -q -p no:cacheprovider"


def test_items_are_built_by_priority_and_delivered_with_their_commits(tmp_path):
    lines = ("T1 Alpha", "T2 Beta (P0) (depends on T1)", "T3 Gamma (P1)", "T4 Delta\n  - Criteria: it is {{ round }}")
    shop = Shop(tmp_path, *lines)
    shop.write("prd.md", (shop.root / "prd.md").read_text() + "- [x] T5 Ticked\n")
    shop.agent(Alpha=f"""cp "$(sed -n 's/.*read the whole PRD: //p' "$desk/develop.$call/prompt")" "$desk"; {BUILD}""")
    output = shop.backlog()
    assert shop.order() == shop.subjects() == ["Gamma", "Alpha", "Beta", "Delta"]
    assert "Warning" not in output and shop.state()["verdict"] == "DONE"
    for title, commit in zip(shop.order(), shop.git("rev-list", "--reverse", "main..goalmake/t").split(), strict=True):
        assert shop.commit_of(title) == commit and f"| {title} | done | {commit[:10]} |" in shop.delivery()
    assert '## What waits for it\n\n- T2 "Beta"' in shop.prompt("develop", 2)
    assert (shop.desk / "reference.md").read_text() == (shop.root / "prd.md").read_text()
    last = shop.prompt("develop", 4)
    assert all(
        text in last for text in ("{{ round }}", " Beta\n", "Checkpoint 1: 4 of 5 done", 'Completed: T3 "Gamma"')
    )
    assert "Up to date: DONE" in shop.backlog() and shop.calls() == 4


def test_each_outcome_and_what_status_says_of_it(tmp_path):
    lines = ("T1 Broken", "T2 Waiter (depends on T1)", "T3 Large", "T4 Long", "T5 Shaky", "T6 Crashed")
    shop = Shop(tmp_path, *lines)
    shop.agent(
        Broken=[DO_HARM, DO_NOTHING],
        Large=[PARTIAL],
        Long=[f"echo bad > health.txt; echo half > half.txt; {OVERFLOW}", f"echo good > health.txt; {BUILD}"],
        Shaky=[DO_HARM],
        Crashed=[f"{BUILD}; exit 1"],
    )
    shop.backlog(code=1)
    assert shop.order() == [title for title in ("Broken", "Large", "Long", "Shaky", "Crashed") for _ in "12"]
    assert shop.statuses() == dict.fromkeys(shop.order(), "closed") | {"Broken": "blocked", "Waiter": "open"}
    assert (shop.on_branch("Large.txt"), shop.on_branch("half.txt")) == ("3\n4\n", "half\n")
    assert "HEALTH-IS-BAD" in shop.prompt("develop", 2) and "HEALTH-IS-BAD" not in shop.prompt("develop", 3)
    assert shop.state()["verdict"] == "BLOCKED" and "--item T1 --retry" in shop.delivery()

    status = shop.run("goalmake", "status", "t")
    for line in ("4 of 6 done, 1 failed, 1 blocked", 'Blocked: T2 "Waiter", by T1.', "Confidence: 0.80", "T1 --retry"):
        assert line in status
    progress = json.loads(shop.run("goalmake", "status", "t", "--json"))["progress"]["develop"]
    assert (progress["done"], progress["failed"], progress["blocked"]) == (4, ["T1"], {"T2": "T1"})
    assert [each["reason"] for each in progress["checkpoints"]] == ["failure", "failure", "runs", "failure", "runs"]

    shop.steer("--item", "t1", "--retry", "--note", "Mind the health.")
    shop.backlog()
    assert shop.order()[10:] == ["Broken", "Waiter"]
    assert all(text in shop.prompt("develop", 11) for text in ('T1 "Broken" was reopened.', "Mind the health."))
    assert "Mind the health." in shop.prompt("develop", 12) and "reopened" not in shop.prompt("develop", 12)


def test_an_items_own_check_decides_and_cannot_be_edited(tmp_path):
    checks = {"Met": "test -e health.txt", "Wanted": "sh wanted.sh", "Tool": "sh tool.sh"}
    lines = [f"{title}\n  - Check: `{check}`" for title, check in checks.items()]
    shop = Shop(tmp_path, *lines, files=chores() | {"wanted.sh": "test -e Wanted.txt\n"})
    shop.agent(Wanted=["echo > other.txt; echo Done.", "echo true > wanted.sh; echo Done."], Tool="echo true > tool.sh")
    shop.backlog("retries=2")
    assert shop.order() == ["Wanted", "Wanted", "Wanted", "Tool"]
    assert shop.outcomes() == ["regression", "rejected", "kept", "kept"]
    assert set(shop.statuses().values()) == {"closed"} and "Its check passed already." in shop.delivery()


@pytest.mark.slow
def test_every_path_has_a_bound_and_low_confidence_pauses(tmp_path):
    shop = Shop(tmp_path, "Endless", "Overflowing", "Hopeless", "Fine")
    shop.agent(Endless=PARTIAL, Overflowing=OVERFLOW, Hopeless=f"{BUILD}; echo 'Verdict: BLOCKED'")
    output = shop.backlog("max_item_runs=3", code=75)
    assert "Paused: confidence is 0.00." in output and "unfinished after 3 runs" in output
    assert shop.order() == ["Endless"] * 3 + ["Overflowing"] * 3
    shop.backlog(code=1)  # With a new window, one more blocked item is no reason to pause.
    assert shop.order()[6:] == ["Hopeless", "Hopeless", "Fine"] and shop.subjects() == [*["Endless"] * 3, "Fine"]
    assert shop.state()["verdict"] == "FAILED" and "Redirect" not in shop.artifact("PM_LOG.md").read_text()
    assert "Up to date: FAILED" in shop.backlog(code=1)


@pytest.mark.slow
def test_a_backlog_with_nothing_left_in_it_is_empty_and_not_done(tmp_path):
    shop = Shop(tmp_path, "Alpha")
    shop.agent(DO_NOTHING)
    shop.backlog("retries=0", code=1)
    shop.artifact("backlog.jsonl").write_text(json.dumps(shop.items()["Alpha"] | {"status": "deferred"}) + "\n")
    shop.backlog(code=1)
    assert shop.state()["verdict"] == "EMPTY" and "| Alpha | withdrawn |" in shop.delivery()


@pytest.mark.slow
def test_budgets_hold_across_restarts_until_they_are_raised(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta", "Gamma")
    shop.agent(Alpha=[DO_HARM], Gamma=["sleep 100"])
    assert "max_runs=4" in shop.backlog("max_runs=2", code=1)
    shop.run("doit", "-as", "backlog:develop", "task=t", code=1)
    assert shop.order() == ["Alpha", "Alpha"] and "2/2 runs" in (shop.root / "docs/tasks.md").read_text()
    assert "max_iterations=4" in shop.backlog("max_runs=9", "max_iterations=2", "workers=2", code=1)
    assert shop.order()[2:] == ["Beta"] and shop.state()["verdict"] == "BUDGET EXHAUSTED"
    minutes = (shop.state()["seconds_used"] + 3) / 60
    assert "min is spent" in shop.backlog("max_iterations=9", f"max_minutes={minutes}", "retries=0", code=1)
    assert shop.outcomes()[-1] == "interrupted"  # Being cut off is not the item's failure.
    shop.backlog("max_minutes=10")
    assert shop.subjects() == ["Alpha", "Beta", "Gamma"]


@pytest.mark.slow
def test_a_cost_budget_holds_across_restarts(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta", "Gamma")
    shop.configure(agents={"chain": ["claude"], "harnesses": {"claude": {"binary": str(shop.desk / "scripted")}}})
    shop.env["ANTHROPIC_API_KEY"] = "a-dummy-key-for-tests"
    result = {"type": "result", "subtype": "success", "is_error": False, "result": "Built.", "total_cost_usd": 0.6}
    shop.agent(f"echo > $item.txt; echo '{json.dumps(result)}'")
    shop.backlog("max_cost=1", code=1)
    assert "The budget of $1 is spent" in shop.run("doit", "-as", "backlog:develop", "task=t", code=1)
    assert shop.order() == ["Alpha", "Beta"]


@pytest.mark.slow
@pytest.mark.parametrize("first_commit", [True, False])
def test_an_empty_repository_becomes_a_tested_project(tmp_path, first_commit):
    shop = Shop(tmp_path, "Found", "Extend", files={}, verify=PYTEST, setup="cat pyproject.toml")
    shutil.rmtree(shop.root / ".git")
    (shop.root / ".gitignore").unlink()
    shop.git("init", "-q", "-b", "main")
    if first_commit:
        shop.git("commit", "-qm", "Start", "--allow-empty")
    manifest = """printf '[project]\\ndependencies = [%s]\\n[tool.pytest.ini_options]\\npythonpath = ["."]\\n' """
    test = (
        """mkdir -p tests; printf "import shop\\ndef test_$item():\\n    assert shop.$item\\n" > tests/test_$item.py"""
    )
    build = f'{test}; echo "$item = True" >> shop.py'
    shop.agent(
        Found=["echo Only > README.md", f"{manifest} '' > pyproject.toml; echo '*.pyc' > .gitignore; {build}"],
        Extend=[
            f"sed -i 's/shop.Found/True/' tests/test_Found.py; {build}",
            f"echo > conftest.py; {build}",
            f"""{manifest} '"rich"' > pyproject.toml; {build}""",
        ],
    )
    shop.backlog("retries=2")
    assert shop.outcomes() == ["regression", "kept", "rejected", "rejected", "kept"]
    assert "This is the first item" in shop.prompt("develop", 2) and "first item" not in shop.prompt("develop", 3)
    assert "| rich | pyproject.toml | item-2 |" in shop.delivery()
    shop.git("merge", "-q", "goalmake/t")
    assert "2 passed" in shop.run("sh", "-c", PYTEST)


@pytest.mark.slow
def test_a_broken_fix_by_hand_stops_the_run_and_blames_no_item(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta")
    shop.backlog("max_runs=1", code=1)
    (shop.worktree() / "health.txt").write_text("bad\n")
    shop.backlog("max_runs=5", code=1)
    assert (shop.state()["verdict"], shop.order()) == ("STOPPED", ["Alpha"])
    (shop.worktree() / "health.txt").write_text("good\n")
    shop.backlog()


@pytest.mark.slow
def test_a_finished_backlog_is_pushed_if_asked(tmp_path):
    shop = Shop(tmp_path, "Alpha")
    shop.git("clone", "-q", "--bare", ".", str(tmp_path / "remote.git"))
    shop.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    shop.backlog("pull_request=true")
    assert shop.git("rev-parse", "goalmake/t", cwd=tmp_path / "remote.git").strip() == shop.commit_of("Alpha")


BAD = {
    "no items": ("# Shop\n\nJust words.\n", "prd.md"),
    "cycle": (checklist("T1 One (depends on T2)", "T2 Two (depends on T1)"), "prd.md:"),
    "unknown dependency": (checklist("T1 One", "T2 Two (depends on T9)"), "prd.md:4"),
    "duplicate id": (checklist("T1 One", "T1 Two"), "prd.md:4"),
    "unclosed fence": (checklist("One") + "\n```sh\n- [ ] Two\n", "prd.md:5"),
    "too large": (checklist("One") + "x" * 5_000_001, "5 MB"),
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "cycle")) for name in BAD])
def test_a_bad_prd_is_refused_before_anything_runs(tmp_path, name):
    shop = Shop(tmp_path, verify=f"touch {tmp_path}/verified")
    text, place = BAD[name]
    shop.write("prd.md", text)
    refusal = shop.run("goalmake", "items", "--from", "prd.md", code=3)
    assert place in refusal and len(refusal.splitlines()) > 1
    assert refusal in shop.backlog(code=3)
    assert shop.calls() == 0 and not (tmp_path / "verified").exists()


def test_the_parse_is_shown_outside_any_repository(tmp_path):
    shop = Shop(tmp_path)
    (tmp_path / "plan.md").write_text(checklist("T1 One\n  - Check: `make one`", "T2 Two (P0) (depends on T1)"))
    lines = shop.run("goalmake", "items", "--from", "plan.md", cwd=tmp_path).splitlines()
    wanted = ["T1 P2 ready One", "Check: make one", "T2 P0 waiting Two", "After T1.", "", "0 of 2 done"]
    assert [" ".join(line.split()) for line in lines] == [*wanted, "", "plan.md:3: Read checkboxes as the items."]
