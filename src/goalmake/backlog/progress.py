"""How far a backlog has come, and how it ended."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from goalmake.backlog.items import Backlog, Item

Ending = Literal["empty", "blocked", "failed", "done"]
"""`empty`: there is nothing to count. `done`: all is closed. `blocked`: open items remain, and none can start.
`failed`: all that remains has itself failed."""


@dataclass(frozen=True)
class Progress:
    """Each item is in exactly one of these groups."""

    done: tuple[Item, ...]
    ready: tuple[Item, ...]  # In the order in which they would be taken, those in progress included.
    waiting: tuple[Item, ...]
    failed: tuple[Item, ...]  # Their status is `blocked`.
    withdrawn: tuple[Item, ...]
    stuck: Mapping[
        str, str
    ]  # For a waiting item that no run can free: the failed, withdrawn or missing id at the root.

    @property
    def total(self) -> int:
        return len(self.done) + len(self.ready) + len(self.waiting) + len(self.failed)

    @property
    def ending(self) -> Ending | None:
        """None while an item is ready."""
        if self.ready:
            return None
        if self.waiting:
            return "blocked"
        if self.failed:
            return "failed"
        return "done" if self.done else "empty"

    @property
    def summary(self) -> str:
        """Such as "3 of 9 done, 1 failed, 2 blocked"."""
        counts = {"failed": len(self.failed), "blocked": len(self.stuck), "withdrawn": len(self.withdrawn)}
        return ", ".join(
            [f"{len(self.done)} of {self.total} done", *(f"{n} {word}" for word, n in counts.items() if n)]
        )

    def lines(self) -> list[str]:
        """The summary, then a line for each item that is failed, blocked or withdrawn."""
        return [
            self.summary,
            *(f"Failed: {item}. {item.reason}".strip() for item in self.failed),
            *(f"Blocked: {item}, by {self.stuck[item.id]}." for item in self.waiting if item.id in self.stuck),
            *(f"Withdrawn: {item}. {item.reason}".strip() for item in self.withdrawn),
        ]


def of(backlog: Backlog) -> Progress:
    """The progress of a backlog as it stands."""
    ready = backlog.ready()
    ready_ids = {item.id for item in ready}
    groups: dict[str, list[Item]] = defaultdict(list)
    for item in backlog.items:
        if item.id not in ready_ids:
            groups[item.status].append(item)
    waiting = groups["open"] + groups["in_progress"]
    awaited = set().union(*(item.after for item in waiting))
    roots = [item.id for item in groups["blocked"] + groups["deferred"] if item.id in awaited]
    stuck = _stuck(waiting, roots + sorted(awaited - backlog.by_id.keys()))
    if not ready:  # What else waits now is on or behind a cycle, which a hand edit can make.
        stuck = {item.id: backlog.blocked_by(item)[0] for item in waiting} | stuck
    done, failed, withdrawn = (tuple(groups[status]) for status in ("closed", "blocked", "deferred"))
    return Progress(done, tuple(ready), tuple(waiting), failed, withdrawn, stuck)


def _stuck(waiting: Iterable[Item], roots: list[str]) -> dict[str, str]:
    dependants = defaultdict(list)
    for item in waiting if roots else ():
        for other in item.after:
            dependants[other].append(item.id)
    stuck: dict[str, str] = {}
    queue = list(roots)
    for current in queue:
        for dependant in dependants[current]:
            if dependant not in stuck:
                stuck[dependant] = stuck.get(current, current)
                queue.append(dependant)
    return stuck
