"""A backlog outlives `kill -9`, `git clean` and a stash."""

import pytest

from tests.support.backlog import BUILD, KILL_RUNNER, OVERFLOW, PARTIAL, Shop
from tests.support.project import DO_HARM, DO_NOTHING

# A dodo.py that kills its own process, once, on one side of a step.
TRAP = """
import os, pathlib, goalmake
from goalmake.backlog import actions
from goalmake.engine.branching.branch import Branch

def trapped(*arguments, real={step}, **options):
    sprung = pathlib.Path(".git/sprung")
    result = real(*arguments, **options) if {after} or sprung.exists() else None
    if not sprung.exists():
        sprung.touch()
        os.kill(os.getpid(), 9)
    return result

{step} = trapped
goalmake.install(globals())
"""


def assert_closed_items_are_on_the_branch(shop):
    commits = shop.git("rev-list", "main..goalmake/t").split()
    assert all(shop.commit_of(title) in commits for title, status in shop.statuses().items() if status == "closed")


@pytest.mark.parametrize(
    ("step", "after"),
    [
        pytest.param("Branch.settle", False, marks=pytest.mark.slow),
        pytest.param("Branch.settle", True, marks=pytest.mark.slow),
        ("actions.settle", False),
        pytest.param("actions.settle", True, marks=pytest.mark.slow),
    ],
)
def test_a_kill_between_the_commit_and_the_tracker_builds_nothing_twice(tmp_path, step, after):
    shop = Shop(tmp_path, "Alpha", "Beta")
    shop.write("dodo.py", TRAP.format(step=step, after=after))
    shop.backlog(code=-9)
    assert_closed_items_are_on_the_branch(shop)
    assert "Redirect" not in shop.backlog()
    assert shop.order() == shop.subjects() == ["Alpha", "Beta"]
    assert_closed_items_are_on_the_branch(shop)


@pytest.mark.slow
def test_a_killed_run_is_taken_up_again_and_counts_against_the_budget(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta")
    shop.agent(Alpha=[f"echo bad > health.txt; {KILL_RUNNER}"])
    shop.backlog("max_runs=2", "retries=0", code=-9)
    assert shop.statuses() == {"Alpha": "in_progress", "Beta": "open"}
    shop.backlog(code=1)
    assert (shop.outcomes(), shop.statuses()) == (["interrupted", "kept"], {"Alpha": "closed", "Beta": "open"})
    assert f"git show {shop.state()['history'][0]['commit']}" in shop.prompt("develop", 2)


@pytest.mark.slow
def test_git_clean_and_a_stash_lose_no_item(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta", "Gamma")
    shop.commit()
    shop.agent(Alpha=f"{shop.outside('git clean -fdq')}; {BUILD}")
    shop.backlog("max_runs=1", code=1)
    shop.git("clean", "-fdxq")
    assert shop.statuses() == {"Alpha": "closed", "Beta": "open", "Gamma": "open"}
    shop.backlog(code=1)
    shop.commit("Keep the record", "docs")
    shop.backlog("max_runs=2", code=1)
    shop.git("stash", "-q")
    shop.steer("--add", "Delta")
    shop.backlog("max_runs=9")
    assert shop.order() == ["Alpha", "Beta", "Gamma", "Delta"]


@pytest.mark.slow
def test_an_item_waits_for_quota_with_its_edits_and_without_blame(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta")
    shop.agent(Alpha=["echo half > half.txt; echo 'Error: usage limit reached' >&2; exit 1"])
    assert "out of quota" in shop.backlog("retries=0", code=75)
    next(shop.home.rglob("quota.json")).unlink()
    shop.backlog()
    assert shop.outcomes() == ["kept", "kept"] and shop.on_branch("half.txt") == "half\n"


@pytest.mark.slow
def test_forty_items_with_failures_an_overflow_a_redirect_and_a_kill(tmp_path):
    after = {8: 7, 9: 8, 13: 12, 21: 20, 31: 30}
    shop = Shop(tmp_path, *(f"T{n} Part{n}" + f" (depends on T{after.get(n)})" * (n in after) for n in range(1, 41)))
    steering = "goalmake steer t --add Urgent --priority P0 && goalmake steer t --item T30 --close"
    shop.agent(
        Part3=[DO_HARM],
        Part7=DO_HARM,
        Part12=[OVERFLOW, PARTIAL],
        Part16=f"{shop.outside(steering)}; {BUILD}",
        Part20=[f"{BUILD}; {KILL_RUNNER}"],
        Part35=DO_NOTHING,
    )
    shop.backlog(code=-9)
    closed = {t for t, status in shop.statuses().items() if status == "closed"}
    assert closed - set(shop.subjects()) == {"Part30"}
    shop.backlog(code=1)
    unfinished = {title: status for title, status in shop.statuses().items() if status != "closed"}
    assert unfinished == {"Part7": "blocked", "Part8": "open", "Part9": "open", "Part35": "blocked"}
    runs = {3: 2, 7: 2, 8: 0, 9: 0, 12: 3, 20: 2, 30: 0, 35: 2}
    wanted = [f"Part{n}" for n in range(1, 41) for _ in range(runs.get(n, 1))]
    wanted.insert(wanted.index("Part17"), "Urgent")
    assert shop.order() == wanted
    commits = dict(
        line.split()[::-1] for line in shop.git("log", "--reverse", "--format=%H %s", "main..goalmake/t").splitlines()
    )
    assert commits == {title: shop.commit_of(title) for title in shop.items().keys() - unfinished.keys() - {"Part30"}}
    assert shop.state()["verdict"] == "BLOCKED" and "37 of 41 done, 2 failed, 2 blocked" in shop.delivery()
    log = shop.artifact("PM_LOG.md").read_text()
    assert log.count("Redirect:") == 2 and 'T12 "Part12" ran out of context' in log
