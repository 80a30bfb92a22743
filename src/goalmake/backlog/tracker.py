"""Where items live. `file_tracker.FileTracker` and `beads.BeadsTracker` keep this one contract."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Literal, Protocol, Unpack

from goalmake.backlog.checkpoints import Checkpoint
from goalmake.backlog.items import Backlog, Changes, Item

RunState = Literal["running", "paused", "done"]


class Tracker(Protocol):
    """One task's backlog, shared with people and other processes. An instance serves one thread.

    A runner and `steer` change items through `actions` and `sync`, which keep their changes apart.
    Items that cannot be read raise Refused: they are never reported as none.
    """

    def read(self) -> Backlog:
        """The items as they are now; empty before the first is added."""

    def transaction(self) -> AbstractContextManager[None]:
        """Keep other goalmake processes out between a read and the writes that rest on it. It may be nested."""

    def add(self, item: Item) -> Item:
        """Store a new, open item at the end. The tracker has the last word on its id."""

    def update(self, item_id: str, **changes: Unpack[Changes]) -> Item:
        """Change these fields alone."""

    def reorder(self, ids: Sequence[str]) -> None:
        """Put these items first, in this order."""

    def set_run(self, state: RunState) -> None:
        """Pause the backlog, resume it, or record that it is finished."""

    def publish(self, checkpoint: Checkpoint) -> None:
        """Show a checkpoint to those who follow the tracker. Doing so twice shows it once."""
