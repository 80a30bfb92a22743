import pytest

from goalmake.backlog import progress
from goalmake.backlog.items import Backlog, Item


def backlog(**items):
    return Backlog(
        tuple(Item(key, key.upper(), status=status, after=tuple(after)) for key, (status, after) in items.items())
    )


def test_the_most_urgent_ready_item_goes_first_and_file_order_breaks_a_tie():
    a, b, c, d = Item("a", "A"), Item("b", "B", priority=0, after=("a",)), Item("c", "C", priority=1), Item("d", "D")
    items = Backlog((a, b, c, d))
    assert (items.ready(), items.blocks(a), items.blocked_by(b)) == ([c, a, d], [b], ["a"])


@pytest.mark.parametrize(
    ("items", "ending"),
    [
        (backlog(), "empty"),
        (backlog(a=("deferred", "")), "empty"),
        (backlog(a=("in_progress", "")), None),
        (backlog(a=("closed", "")), "done"),
        (backlog(a=("closed", ""), b=("blocked", "")), "failed"),
        (backlog(a=("blocked", ""), b=("open", "a")), "blocked"),
        (backlog(a=("open", "b"), b=("open", "a")), "blocked"),
        (backlog(a=("open", "z")), "blocked"),
    ],
)
def test_endings(items, ending):
    assert progress.of(items).ending == ending


def test_a_blocked_item_names_the_failure_at_the_root():
    items = backlog(a=("blocked", ""), b=("open", "a"), c=("open", "b"), d=("open", ""), e=("open", "d"))
    assert progress.of(items).lines() == [
        "0 of 5 done, 1 failed, 2 blocked",
        'Failed: a "A".',
        'Blocked: b "B", by a.',
        'Blocked: c "C", by a.',
    ]
