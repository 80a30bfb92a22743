import json

import pytest

from goalmake.backlog import actions, redirects, sync
from goalmake.backlog.items import Backlog


@pytest.fixture
def notice(tracker, parse):
    def notice():
        sentences, snapshot = redirects.notice(json.loads(saved[-1]), tracker.read())
        saved.append(json.dumps(snapshot))
        return [sentence.partition(" ")[2] for sentence in sentences]

    saved = ["null"]
    sync.merge(parse("- [ ] T1 A\n- [ ] T2 B\n"), tracker)
    assert notice() == []
    return notice


def test_the_runners_changes_are_not_redirects_and_take_no_room(tracker, notice):
    for item, status in zip(tracker.read().items, ("closed", "blocked"), strict=True):
        actions.claim(tracker, item.id)
        actions.settle(tracker, item.id, status)
    assert notice() == []
    assert redirects.notice(None, tracker.read())[1]["steered"] == {}


def test_a_change_between_the_runners_read_and_write_is_reported_once(tracker, connect, notice):
    item = actions.claim(tracker, tracker.read().next().id)
    actions.prioritise(connect(), "T1", 0)
    actions.close(connect(), "T2")
    actions.settle(tracker, item.id, "closed")
    assert (notice(), notice()) == (['"A" went from priority P2 to P0.', '"B" was closed.'], [])


def test_each_retry_is_reported(tracker, notice):
    for _ in range(2):
        actions.settle(tracker, tracker.read().next().id, "blocked")
        actions.retry(tracker, "T1")
        assert notice() == ['"A" was reopened.']


def test_a_new_item_is_reported_once(tracker, notice):
    item = actions.add(tracker, "Urgent", 0)
    assert notice() == ['"Urgent" was added, with priority P0.']
    actions.settle(tracker, item.id, "closed")
    assert notice() == []


def test_a_deleted_item_is_reported(tracker, notice):
    _, snapshot = redirects.notice(None, tracker.read())
    assert redirects.notice(snapshot, Backlog(tracker.read().items[1:]))[0] == ["1 item was deleted from the backlog."]
