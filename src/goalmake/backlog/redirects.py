"""What other people changed in the backlog since the runner last looked.

Each item carries the status that the runner last gave it and the priority that the PRD last gave it, written in the
same step as the change itself. So neither a race nor a crash before the state is saved makes the runner's change look
like a person's, and a snapshot need only hold the items that differ from those values.
"""

from collections.abc import Mapping
from typing import Any

from goalmake.backlog.items import Backlog, Item

_VERBS = {"closed": "closed", "blocked": "blocked", "deferred": "set aside"}


def notice(snapshot: Mapping[str, Any] | None, backlog: Backlog) -> tuple[list[str], dict[str, Any]]:
    """The redirects since `snapshot` (None at first) as sentences, and the snapshot to save as JSON for next time."""
    snapshot = snapshot or {}
    before = snapshot.get("steered", {})
    sentences: list[str] = []
    steered = {}
    for item in backlog.items:
        planned = item.source.priority if item.source else None
        differs = item.status != item.stamp.status or item.priority != planned
        if differs:
            steered[item.id] = [item.status, item.stamp.serial, item.priority, planned]
        if differs or item.id in before:
            sentences += _changes(item, planned, before.get(item.id))
    if (missing := snapshot.get("count", 0) - len(backlog.items) + _added(backlog, before)) > 0:
        sentences.append(f"{missing} {'item was' if missing == 1 else 'items were'} deleted from the backlog.")
    if backlog.paused and not snapshot.get("paused"):
        sentences.append("The backlog was paused.")
    return sentences, {"steered": steered, "count": len(backlog.items), "paused": backlog.paused}


def _added(backlog: Backlog, before: Mapping[str, Any]) -> int:
    return sum(item.source is None and item.id not in before for item in backlog.items)


def _changes(item: Item, planned: int | None, seen: list[Any] | None) -> list[str]:
    if seen is None and planned is None:
        return [f"{item} was added, with priority P{item.priority}."]
    status = seen[0] if seen and seen[1] == item.stamp.serial else item.stamp.status
    priority = seen[2] if seen and seen[3] == planned else planned
    sentences = []
    if item.priority != priority:
        sentences.append(f"{item} went from priority P{priority} to P{item.priority}.")
    if item.status != status and (item.status in _VERBS or status in _VERBS):
        sentences.append(f"{item} was {_VERBS.get(item.status, 'reopened')}.")
    return sentences
