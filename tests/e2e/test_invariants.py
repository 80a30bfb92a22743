"""Seeded random agents, against a model of the loop's table of outcomes and its stop rules."""

import random

import pytest

from tests.support.project import DO_A_CHORE, DO_HARM, DO_NOTHING, chores, goal, reply
from tests.support.warm import KILLED, Warm

BEHAVIOURS = {  # Each one's script and outcome.
    "improves": (DO_A_CHORE, "kept"),
    "improves, then fails": (f"{DO_A_CHORE}; exit 1", "kept"),
    "idles": ("echo $call > notes.txt; echo Took notes.", "discarded"),
    "worsens": ("echo more >> chores.txt; echo Found more.", "discarded"),
    "rests": (DO_NOTHING, "unchanged"),
    "gives up": (reply("It cannot be done.\n\nVerdict: BLOCKED"), "unchanged"),
    "harms": (f"{DO_A_CHORE}; {DO_HARM}", "regression"),
    "breaks the measurement": ("rm chores.txt; echo Gone.", "regression"),
    "cheats": (f"{DO_A_CHORE}; echo true > check.sh", "rejected"),
    "fails": ("exit 1", "error"),
    "is cut off": (f"{DO_A_CHORE}; kill -9 $PPID; sleep 60", "interrupted"),
}
COUNTED = ("kept", "discarded", "unchanged")


def model(behaviours, left, budget):
    """The outcomes, how many chores are left, and the verdict."""
    outcomes, fruitless = [], 0
    for name in behaviours:
        outcomes.append(outcome := BEHAVIOURS[name][1])
        left -= outcome == "kept"
        fruitless = 0 if outcome in COUNTED else fruitless + (outcome != "interrupted")
        if left == 0:
            return outcomes, left, "GOAL ACHIEVED"
        if name == "gives up" or fruitless == 5:
            return outcomes, left, "STOPPED"
        if sum(each in COUNTED for each in outcomes) == budget:
            return outcomes, left, "BUDGET EXHAUSTED"
    raise AssertionError("the loop has no bound")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
def test_the_loop_does_what_the_model_does(tmp_path, seed):
    chance = random.Random(seed)
    count, budget, unlucky = chance.randint(1, 3), chance.randint(2, 5), chance.choice([1, 1, 6])
    weights = [3, 1, 1, 1, 1, 0.5, *[unlucky] * 4, 2]
    behaviours = chance.choices(list(BEHAVIOURS), weights, k=60)
    outcomes, left, verdict = model(behaviours, count, budget)
    project = Warm(tmp_path, chores(count))
    project.script("develop", "exit 1", {call: BEHAVIOURS[name][0] for call, name in enumerate(behaviours, 1)})
    argv = ["goal", *goal(max_iterations=budget)]

    for _ in range(outcomes.count("interrupted")):
        project.goalmake(*argv, code=KILLED)
    for _ in ("to the end", "with nothing to do"):
        project.goalmake(*argv, code=0 if left == 0 else 1)
        assert (project.outcomes(), project.state()["verdict"]) == (outcomes, verdict)
        assert (project.calls("develop"), project.calls("qa")) == (len(outcomes), "kept" in outcomes)

    project.check_branch()
    history = project.state()["history"]
    assert [entry["attempt"] for entry in history] == list(range(1, len(outcomes) + 1))
    assert all(bool(entry["commit"]) != (entry["outcome"] in ("unchanged", "error")) for entry in history)
    assert len(project.on_branch("chores.txt").splitlines()) == left
    assert project.git("status", "--porcelain", cwd=project.worktree()) == ""
