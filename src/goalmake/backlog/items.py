"""A work item in the shape of a Beads issue, and the choice of the next one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict, get_args

from goalmake.errors import Refused, nearest

VERSION = 1
DEFAULT_PRIORITY = 2
TITLE_BYTES = 500  # Beads refuses a longer title.

Status = Literal["open", "in_progress", "blocked", "closed", "deferred"]
"""`blocked` has failed or was stopped by a person; an item that only waits for another is `open`.
`deferred` is withdrawn: not worked on, and counted neither as done nor in the total."""
STATUSES: tuple[Status, ...] = get_args(Status)


class Source(NamedTuple):
    """What the PRD last said of an item. It finds the item again, and tells a PRD edit from a person's steering."""

    title: str
    label: str = ""  # The PRD's own id or number, such as T004 or 2.1.
    section: str = ""
    priority: int = DEFAULT_PRIORITY
    digests: tuple[str, ...] = ()  # Of the description, the criteria and the check.
    after: tuple[str, ...] = ()
    done: bool = False
    removed: bool = False


class Stamp(NamedTuple):
    """The status that the runner last gave an item, and how often it has. Any other status is someone else's."""

    status: Status = "open"
    serial: int = 0


@dataclass(frozen=True, slots=True)
class Item:
    """One piece of work. It is immutable: change it through a tracker."""

    id: str
    title: str
    description: str = ""
    acceptance_criteria: str = ""
    status: Status = "open"
    priority: int = DEFAULT_PRIORITY  # 0 is the most urgent, 4 the least.
    after: tuple[str, ...] = ()  # The ids that it waits for: `dependencies` of type `blocks`.
    check: str = ""  # Its own check: a shell command, for the sandbox alone.
    commit: str = ""
    reason: str = ""  # Why it was last blocked, closed or withdrawn.
    source: Source | None = None  # None for an item that a person added.
    stamp: Stamp = field(default_factory=Stamp)
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)  # Keeps unknown fields.

    @property
    def label(self) -> str:
        return self.source.label if self.source else ""

    def __str__(self) -> str:
        return f'{self.id} "{self.title}"'

    def to_json(self) -> dict[str, Any]:
        """A Beads issue. What Beads has no field for is under `metadata.goalmake`."""
        links = self.stored.get("dependencies") or []
        known = {link["depends_on_id"]: link for link in links if _blocks(link)}
        waits = [
            {**known.get(other, {}), "issue_id": self.id, "depends_on_id": other, "type": "blocks"}
            for other in self.after
        ]
        ours = {
            "id": self.id,
            "title": self.title,
            "status": self.status,
            "priority": self.priority,
            "issue_type": self.stored.get("issue_type", "task"),
            "description": self.description,
            "acceptance_criteria": self.acceptance_criteria,
            "dependencies": waits + [link for link in links if not _blocks(link)],
            "metadata": {**(self.stored.get("metadata") or {}), "goalmake": self.metadata()},
        }
        stale = () if self.status == "closed" else ("closed_at",)  # Beads refuses it on an issue that is not closed.
        return ours | {key: value for key, value in self.stored.items() if key not in ours and key not in stale}

    def metadata(self) -> dict[str, Any]:
        """The value of `metadata.goalmake`."""
        source = self.source._asdict() if self.source else None
        ours = {"check": self.check, "commit": self.commit, "reason": self.reason, "source": source}
        stored = (self.stored.get("metadata") or {}).get("goalmake", {})
        kept = {key: value for key, value in stored.items() if key not in ours}
        return kept | {"version": VERSION, "stamp": self.stamp} | {key: value for key, value in ours.items() if value}

    @classmethod
    def from_json(cls, issue: object) -> "Item":
        """Read a Beads issue. A ValueError says what is wrong with it."""
        if not isinstance(issue, dict):
            raise ValueError("it is not a JSON object")
        for name in ("id", "title"):
            if not _field(issue, name, "").strip():
                raise ValueError(f'it has no "{name}"')
        if (status := _field(issue, "status", "open")) not in STATUSES:
            raise ValueError(f'"status" is "{status}", not one of {", ".join(STATUSES)}')
        if (priority := _field(issue, "priority", DEFAULT_PRIORITY)) not in range(5):
            raise ValueError(f'"priority" is {priority}, not 0 to 4')
        links = _field(issue, "dependencies", [])
        if not all(isinstance(link, dict) and _field(link, "depends_on_id", "") for link in links):
            raise ValueError('each of "dependencies" needs a "depends_on_id"')
        ours = _field(_field(issue, "metadata", {}), "goalmake", {})
        if _field(ours, "version", VERSION) > VERSION:
            raise ValueError("a newer goalmake wrote it")
        return cls(
            id=issue["id"],
            title=issue["title"],
            description=_field(issue, "description", ""),
            acceptance_criteria=_field(issue, "acceptance_criteria", ""),
            status=status,
            priority=priority,
            after=tuple(link["depends_on_id"] for link in links if _blocks(link)),
            check=_field(ours, "check", ""),
            commit=_field(ours, "commit", ""),
            reason=_field(ours, "reason", ""),
            source=_source(_field(ours, "source", {})),
            stamp=_stamp(_field(ours, "stamp", ["open", 0])),
            stored=issue,
        )


class Changes(TypedDict, total=False):
    """The fields of an item that a tracker can update."""

    title: str
    description: str
    acceptance_criteria: str
    status: Status
    priority: int
    after: tuple[str, ...]
    check: str
    commit: str
    reason: str
    source: Source
    stamp: Stamp


@dataclass(frozen=True)
class Backlog:
    """A tracker's items at one moment, in file order."""

    items: tuple[Item, ...] = ()
    paused: bool = False

    @cached_property
    def by_id(self) -> Mapping[str, Item]:
        return {item.id: item for item in self.items}

    def next(self) -> Item | None:
        """The item to work on, whether or not the backlog is paused."""
        return next(iter(self.ready()), None)

    def ready(self) -> list[Item]:
        """Unfinished items that wait for nothing: by priority, then one left in progress, then in file order."""
        closed = {item.id for item in self.items if item.status == "closed"}
        ready = [
            item for item in self.items if item.status in ("open", "in_progress") and closed.issuperset(item.after)
        ]
        return sorted(ready, key=lambda item: (item.priority, item.status == "open"))

    def blocks(self, item: Item) -> list[Item]:
        """The unfinished items that wait for this one."""
        return [other for other in self.items if item.id in other.after and other.status not in ("closed", "deferred")]

    def blocked_by(self, item: Item) -> list[str]:
        """The ids that it still waits for. One that is not in the backlog is waited for too."""
        return [other for other in item.after if other not in self.by_id or self.by_id[other].status != "closed"]

    def find(self, name: str) -> Item:
        """The item that a person means, by its id, or else by the PRD's own id or number, or else by its title."""
        if name in self.by_id:
            return self.by_id[name]
        found = [item for item in self.items if name and name.casefold() in (item.id.casefold(), item.label.casefold())]
        found = found or [item for item in self.items if name.casefold() == item.title.casefold()]
        if len(found) > 1:
            raise Refused(f'"{name}" names several items.', remedy=f"Use an id: {', '.join(map(str, found[:5]))}.")
        if not found:
            raise Refused(f'there is no item "{name}".', remedy=nearest(name, list(self.by_id)[:200]))
        return found[0]


def parse_priority(text: str) -> int:
    """A priority as a person types it: P0 to P4, or 0 to 4."""
    if not re.fullmatch(r"[pP]?[0-4]", text.strip()):
        raise Refused(f'"{text}" is not a priority.', remedy="Use P0 (the most urgent) to P4.")
    return int(text.strip()[-1])


def fit_title(text: str) -> str:
    """Text on one line, cut to the length that Beads allows."""
    line = " ".join(text.split())
    data = line.encode(errors="replace")
    return line if len(data) <= TITLE_BYTES else data[: TITLE_BYTES - 3].decode(errors="ignore") + "..."


def _blocks(link: Mapping[str, Any]) -> bool:
    return bool(link.get("type", "blocks") == "blocks")


def _field(record: Mapping[str, Any], name: str, default: Any) -> Any:
    value = record.get(name)
    if value is None:
        return default
    if type(value) is not type(default):
        kinds = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}
        raise ValueError(f'"{name}" is not {kinds[type(default)]}')
    return value


def _source(record: Mapping[str, Any]) -> Source | None:
    if not record:
        return None
    return Source(
        title=_field(record, "title", ""),
        label=_field(record, "label", ""),
        section=_field(record, "section", ""),
        priority=_field(record, "priority", DEFAULT_PRIORITY),
        digests=tuple(map(str, _field(record, "digests", []))),
        after=tuple(map(str, _field(record, "after", []))),
        done=_field(record, "done", False),
        removed=_field(record, "removed", False),
    )


def _stamp(pair: list[Any]) -> Stamp:
    if len(pair) != 2 or pair[0] not in STATUSES or not isinstance(pair[1], int):
        raise ValueError('"stamp" is not a status and a number')
    return Stamp(*pair)
