"""`workers=N`: ready items run at once, and land one at a time."""

import os

import pytest

from tests.support.backlog import BUILD, KILL_RUNNER, Shop
from tests.support.project import DO_HARM, chores


def meeting(count):
    """Goes on once that many agents have begun, which never happens if they run in turn."""
    met = f'[ "$(wc -l < "$desk/order")" -ge {count} ] && touch "$desk/met"'
    return f"for _ in $(seq 600); do {met} && break; sleep 0.05; done"


def test_items_run_at_once_and_a_conflict_goes_back_without_blame(tmp_path):
    shop = Shop(tmp_path, "T1 Alpha", "T2 Beta", "T3 Gamma", "T4 Delta (depends on T1)")
    shared = 'echo "$item" >> chores.txt; echo "Built $item."'
    shop.agent(Alpha=f"{meeting(3)}; {shared}", Beta=shared, Delta=f"test -e chores.txt && {BUILD}")
    shop.backlog("workers=3", "retries=0", "max_item_runs=1")
    assert (shop.desk / "met").exists() and sorted(shop.order()[:3]) == ["Alpha", "Beta", "Gamma"]
    assert shop.outcomes() == ["kept", "error", "kept", "kept", "kept"]
    assert shop.subjects() == ["Alpha", "Gamma", "Beta", "Delta"]
    assert shop.on_branch("chores.txt").endswith("Alpha\nBeta\n")
    assert [shop.commit_of(title) for title in shop.subjects()[::-1]] == shop.git(
        "rev-list", "main..goalmake/t"
    ).split()
    again = next(prompt for call in (4, 5) if "Your item: Beta" in (prompt := shop.prompt("develop", call)))
    assert "It conflicts with work" in again and '- T4 "Delta"' in again


@pytest.mark.slow
def test_changes_that_pass_apart_and_fail_together_do_not_both_land(tmp_path):
    files = chores() | {"check.sh": "grep -qx good health.txt && ! { test -e Alpha.txt && test -e Beta.txt; }\n"}
    shop = Shop(tmp_path, "Alpha", "Beta", "Harmful", files=files)
    shop.agent(Beta=[BUILD, "echo > compatible.txt; echo Built it another way."], Harmful=DO_HARM)
    shop.backlog("workers=3", "retries=0", code=1)
    assert shop.outcomes() == ["kept", "error", "regression", "kept"]
    assert shop.statuses() == {"Alpha": "closed", "Beta": "closed", "Harmful": "blocked"}
    assert "Beta.txt" not in shop.git("ls-tree", "goalmake/t")


@pytest.mark.slow
def test_items_that_all_conflict_are_each_run_twice_at_most(tmp_path):
    titles = [f"Part{n}" for n in range(6)]
    shop = Shop(tmp_path, *titles)
    shop.agent('echo "$item" >> chores.txt')
    shop.backlog("workers=3", "retries=0")
    assert sorted(shop.subjects()) == titles and max(map(shop.order().count, titles)) == 2


@pytest.mark.slow
def test_workers_keep_to_the_budget_and_outlive_a_kill(tmp_path):
    shop = Shop(tmp_path, "Alpha", "Beta", "Gamma", "Delta")
    shop.agent(Alpha=[f"{meeting(2)}; {KILL_RUNNER}"], Beta=["sleep 30"])
    shop.backlog("workers=2", "max_runs=5", code=-9)
    shop.backlog(code=1)
    assert shop.calls() == 5 and shop.subjects() == ["Alpha", "Beta", "Gamma"]
    assert shop.statuses()["Delta"] == "open"


@pytest.mark.slow
def test_a_new_project_is_built_in_containers(tmp_path, docker_image):
    lines = ("Found", "Alpha\n  - Check: `test -e /.dockerenv -a -e Alpha.txt`", "Beta")
    shop = Shop(tmp_path, *lines, files={}, verify="test -e Found.txt")
    shop.env["DOCKER_HOST"] = os.environ["DOCKER_HOST"]
    mounts = [{"source": str(shop.desk), "writable": True}]
    shop.configure(sandbox={"kind": "docker", "image": docker_image, "mounts": mounts})
    shop.agent("""cp "$(sed -n 's/.*read the whole PRD: //p' "$desk/develop.$call/prompt")" "$item.txt"; echo Done.""")
    shop.backlog("workers=2")
    assert shop.subjects() == ["Found", "Alpha", "Beta"]
    assert shop.on_branch("Beta.txt") == (shop.root / "prd.md").read_text()
