"""The policy of a backlog run: retries, when a checkpoint is due, confidence and the pause. Nothing here does I/O."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from goalmake.backlog import progress
from goalmake.backlog.items import Backlog, Status

Outcome = Literal["success", "partial", "context_overflow", "failure"]
Standing = Literal["done", "partial", "failed", "blocked"]  # `failed` still has a retry left.
Reason = Literal["runs", "time", "failure", "redirect", "end"]


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The numbers, which the pipeline's YAML gives. The design's values are in the comments."""

    every_runs: int  # 3
    every_hours: float  # 4
    window: int  # 10: confidence covers this many of the items last tried.
    partial_credit: float  # 0.5
    recent: int  # 3: each blocked item among this many costs the penalty.
    penalty: float  # 0.15
    pause_below: float  # 0.7
    pause_blocked: int  # 2: a pause also takes this many blocked items in the window.
    retries: int  # 1: the failures that an item is forgiven.
    max_item_runs: int  # Bounds an item that is partial or overflows every time.


@dataclass(frozen=True)
class Checkpoint:
    """A report for a person to read when they choose. Items are given as id and title."""

    number: int
    time: float  # Seconds since the epoch.
    reason: Reason
    completed: list[str]  # Since the previous checkpoint, as is `failed`.
    failed: list[str]
    in_progress: list[str]
    done: int
    total: int
    next: str
    needs_person: bool
    pause: bool
    commit: str
    confidence: float

    @property
    def title(self) -> str:
        return f"Checkpoint {self.number}: {self.done} of {self.total} done, confidence {self.confidence:.2f}"

    def lines(self) -> list[str]:
        """The report under the title."""
        groups = {"Completed": self.completed, "Failed": self.failed, "In progress": self.in_progress}
        need = "yes, the run is paused" if self.pause else "yes" if self.needs_person else "no"
        return [
            *(f"{name}: {', '.join(items)}" for name, items in groups.items() if items),
            f"Next: {self.next or 'nothing'}",
            f"A person is needed: {need}",
            f"Commit: {self.commit}",
        ]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Checkpoint":
        return cls(**record)


@dataclass(frozen=True)
class Window:
    """The little history that the policy needs; it does not grow with the run. Begin with `Window(since=now)`."""

    since: float  # The time of the last checkpoint.
    number: int = 0  # Its number.
    runs: list[list[str]] = field(default_factory=list)  # [id, standing] for each run since then.
    tried: list[list[str]] = field(default_factory=list)  # [id, standing] for the items last tried, oldest first.
    spent: dict[str, list[int]] = field(default_factory=dict)  # [runs, failures] for each item that is still open.

    def after(self, item_id: str, outcome: Outcome, policy: Policy) -> tuple["Window", Status]:
        """Count one run, and give the status that its item has earned. An item that is reopened starts afresh."""
        spent = dict(self.spent)
        runs, failures = spent.pop(item_id, [0, 0])
        runs, failures = runs + 1, failures + (outcome == "failure")
        status: Status
        if outcome == "success":
            standing, status = "done", "closed"
        elif failures > policy.retries or runs >= policy.max_item_runs:
            standing, status = "blocked", "blocked"
        else:
            standing, status = "failed" if outcome == "failure" else "partial", "open"
            spent[item_id] = [runs, failures]
        tried = [*(entry for entry in self.tried if entry[0] != item_id), [item_id, standing]]
        return replace(self, runs=[*self.runs, [item_id, standing]], tried=tried[-policy.window :], spent=spent), status

    def confidence(self, policy: Policy) -> float:
        """(done + credit for the partial) / items tried, less a penalty for each recent blocked one; 1 before any."""
        standings = [standing for _, standing in self.tried]
        if not standings:
            return 1.0
        share = (standings.count("done") + policy.partial_credit * standings.count("partial")) / len(standings)
        lately_blocked = standings[::-1][: policy.recent].count("blocked")
        return max(0.0, round(share - policy.penalty * lately_blocked, 6))  # Rounded, or 0.85 - 0.15 could miss 0.7.

    def should_pause(self, policy: Policy) -> bool:
        blocked = sum(standing == "blocked" for _, standing in self.tried)
        return blocked >= policy.pause_blocked and self.confidence(policy) < policy.pause_below

    def resumed(self) -> "Window":
        """After a pause: confidence starts anew."""
        return replace(self, tried=[])

    def due(self, policy: Policy, *, now: float, redirected: bool = False) -> Reason | None:
        """Why a checkpoint should be written now, if one should. One is always due when the run must pause."""
        failed = any(standing in ("failed", "blocked") for _, standing in self.runs)
        if failed or (self.runs and self.should_pause(policy)):
            return "failure"
        if redirected:
            return "redirect"
        if len(self.runs) >= policy.every_runs:
            return "runs"
        return "time" if self.runs and now - self.since >= policy.every_hours * 3600 else None

    def checkpoint(
        self, reason: Reason, backlog: Backlog, policy: Policy, *, now: float, commit: str
    ) -> tuple[Checkpoint, "Window"]:
        """The next checkpoint, and the window that follows it. With nothing left to run, it asks for no pause."""

        def named(*standings: Standing) -> list[str]:
            ids = dict.fromkeys(item_id for item_id, standing in self.runs if standing in standings)
            return [str(backlog.by_id.get(item_id, item_id)) for item_id in ids]

        standing = progress.of(backlog)
        pause = bool(standing.ready) and self.should_pause(policy)
        checkpoint = Checkpoint(
            number=self.number + 1,
            time=now,
            reason=reason,
            completed=named("done"),
            failed=named("failed", "blocked"),
            in_progress=[str(item) for item in standing.ready if item.status == "in_progress" or item.id in self.spent],
            done=len(standing.done),
            total=standing.total,
            next=str(standing.ready[0]) if standing.ready else "",
            needs_person=pause or bool(standing.failed or standing.stuck),
            pause=pause,
            commit=commit,
            confidence=self.confidence(policy),
        )
        return checkpoint, replace(self, since=now, number=checkpoint.number, runs=[])

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Window":
        return cls(**record)
