"""What the runner and a steering person do to items. The runner stamps its changes; a person's become redirects."""

from goalmake.backlog.items import DEFAULT_PRIORITY, Changes, Item, Stamp, Status, fit_title
from goalmake.backlog.tracker import Tracker
from goalmake.errors import Refused


def claim(tracker: Tracker, item_id: str) -> Item | None:
    """The runner starts on an item. None if someone has closed, stopped or deleted it since it was chosen."""
    with tracker.transaction():
        item = tracker.read().by_id.get(item_id)
        if item is None or item.status not in ("open", "in_progress"):
            return None
        return tracker.update(item_id, **stamped(item, "in_progress"))


def settle(tracker: Tracker, item_id: str, status: Status, *, commit: str = "", reason: str = "") -> Item | None:
    """The runner records how a run ended, and gets the item as it now is (None if it was deleted).

    If someone closed, blocked or withdrew it meanwhile, their status stands and only the commit is recorded.
    """
    with tracker.transaction():
        item = tracker.read().by_id.get(item_id)
        if item is None:
            return None
        changes: Changes = {"commit": commit or item.commit}
        if item.status in ("open", "in_progress"):
            changes |= stamped(item, status, reason)
        return tracker.update(item_id, **changes)


def stamped(item: Item, status: Status, reason: str = "") -> Changes:
    """A change of status that `redirects` will know as the runner's own."""
    return {"status": status, "reason": reason, "stamp": Stamp(status, item.stamp.serial + 1)}


def add(tracker: Tracker, title: str, priority: int = DEFAULT_PRIORITY) -> Item:
    """`steer --add`. Adding the title of an unfinished item again only sets its priority."""
    if not (short := fit_title(title)):
        raise Refused("an item needs a title.", remedy='Say what to build: --add "Export to CSV".')
    with tracker.transaction():
        for item in tracker.read().items:
            if item.title == short == title.strip() and item.status in ("open", "in_progress"):
                return tracker.update(item.id, priority=priority)
        return tracker.add(Item("", short, description="" if short == title.strip() else title, priority=priority))


def prioritise(tracker: Tracker, name: str, priority: int) -> Item:
    """`steer --item NAME --priority`. NAME is whatever `Backlog.find` takes."""
    with tracker.transaction():
        return tracker.update(tracker.read().find(name).id, priority=priority)


def close(tracker: Tracker, name: str) -> Item:
    """`steer --item NAME --close`: it counts as done, and what waited for it may start."""
    with tracker.transaction():
        item = tracker.read().find(name)
        return item if item.status == "closed" else tracker.update(item.id, status="closed", reason="Closed by hand.")


def retry(tracker: Tracker, name: str) -> Item:
    """`steer --item NAME --retry`: open a blocked, closed or withdrawn item again."""
    with tracker.transaction():
        item = tracker.read().find(name)
        return item if item.status == "in_progress" else tracker.update(item.id, status="open")
