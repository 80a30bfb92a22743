import pytest

from goalmake.backlog import actions, progress, redirects, sync


@pytest.fixture
def merge(tracker, parse):
    return lambda *lines: sync.merge(parse("".join(f"- [ ] {line}\n" for line in lines)), tracker)


def statuses(tracker):
    return [(item.title, item.status) for item in tracker.read().items]


def finish_first(tracker):
    actions.settle(tracker, tracker.read().next().id, "closed", commit="abc")


def test_merging_again_changes_nothing(tracker, merge):
    assert merge("T1 A", "T2 B (depends on T1)") == []
    before = tracker.read()
    assert (merge("T1 A", "T2 B (depends on T1)"), tracker.read()) == ([], before)


@pytest.mark.parametrize("labels", [("", "", ""), ("1. ", "2. ", "3. "), ("T001 ", "T002 ", "T003 ")])
def test_inserting_reordering_and_renumbering_keep_identity(tracker, merge, labels):
    merge(labels[0] + "Sign in", labels[1] + "Pay")
    finish_first(tracker)
    news = merge(labels[0] + "Search", labels[1] + "Pay", labels[2] + "Sign in")
    assert statuses(tracker) == [("Search", "open"), ("Pay", "open"), ("Sign in", "closed")]
    assert len(news) == 1 and '"Search" was added' in news[0]
    assert redirects.notice(None, tracker.read())[0] == []


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Sign in with a pasword", "Sign in with a password", True),
        ("Sign in with a password", "Log in using your password", True),
        ("Add an item", "Add items to basket", True),
        ("US-1: Browse", "US-1: List the rooms", True),
        ("Add the Book model", "Add the Shelf model", False),
        ("Export the monthly sales report to CSV", "Export the monthly sales report to PDF", False),
        ("Lock the account", "Unlock the account", False),
        ("Add the importer", "Add tests for the importer", False),
        ("1. Browse", "1. List the rooms", False),
    ],
)
def test_rewording_is_told_from_new_work(tracker, merge, old, new, same):
    merge(old)
    finish_first(tracker)
    merge(new)
    assert [status for _, status in statuses(tracker)] == (["closed"] if same else ["open", "closed"])


def test_another_list_that_uses_the_same_ids_is_new_work(tracker, merge):
    merge("T1 Sign in", "T2 Pay")
    finish_first(tracker)
    merge("T1 Export", "T2 Print")
    assert statuses(tracker) == [("Export", "open"), ("Print", "open"), ("Sign in", "closed"), ("Pay", "deferred")]


def test_steering_outlasts_an_unchanged_line_but_not_a_changed_one(tracker, merge):
    merge("T1 A", "T2 B")
    actions.prioritise(tracker, "t1", 0)
    actions.add(tracker, "Mine")
    merge("T1 A", "T2 B", "T3 C")
    assert [(item.title, item.priority) for item in tracker.read().items] == [("A", 0), ("B", 2), ("C", 2), ("Mine", 2)]
    assert "from priority P0 to P4" in merge("T1 A (P4)", "T2 B", "T3 C")[0]


def test_a_removed_item_is_withdrawn_and_may_return(tracker, merge):
    merge("A", "B")
    finish_first(tracker)
    assert '"B" was withdrawn' in merge("A")[0]
    assert progress.of(tracker.read()).summary == "1 of 1 done, 1 withdrawn"
    merge("A", "B")
    assert statuses(tracker) == [("A", "closed"), ("B", "open")]


def test_a_tick_closes_once_and_its_removal_reopens_nothing(tracker, parse):
    for box, status in (" ", "open"), ("x", "closed"), (" ", "closed"):
        sync.merge(parse(f"- [{box}] A\n"), tracker)
        assert statuses(tracker) == [("A", status)]


def test_a_dependency_can_be_reversed(tracker, merge):
    merge("T1 A", "T2 B (depends on T1)")
    merge("T1 A (depends on T2)", "T2 B")
    assert [item.title for item in tracker.read().ready()] == ["B"]
