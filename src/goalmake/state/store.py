"""A task's folder in the user's checkout, and its copy in git's common directory."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from goalmake import files
from goalmake.errors import Refused
from goalmake.state import record
from goalmake.state.layout import JOURNAL_FILE, STATE_FILE, Layout
from goalmake.state.record import TaskState


class Damaged(Refused):
    """Neither the record nor its copy can be read."""


class Store:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.copies = layout.records / "copy"
        self._restoring = False

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the task's only writer."""
        with ExitStack() as held:
            if not self._take_lock(held, patience=0.3):  # `status` holds it for an instant.
                remedy = f"Watch it with `goalmake status {self.layout.slug}`, or use another slug."
                raise Refused(f'task "{self.layout.slug}" is already running.', remedy=remedy)
            yield

    def is_running(self) -> bool:
        with ExitStack() as held:
            return self.layout.records.exists() and not self._take_lock(held, patience=0)

    def load(self) -> TaskState | None:
        """The newer of the record and its copy, or None for a new task. Nothing is written."""
        (state, damage), (copy, _) = self._read(self.layout.artifacts), self._read(self.copies)
        self._restoring = copy is not None and (state is None or state.revision < copy.revision)
        if damage and copy is None:
            remedy = f"Restore it from git, or start afresh with `goalmake clean {self.layout.slug} --all`."
            raise Damaged(f"is damaged ({damage}) and has no copy.", place=self._shown(STATE_FILE), remedy=remedy)
        return copy if self._restoring else state

    def repair(self, say: Callable[[str], None]) -> None:
        """After `load`: put back what `git clean`, a stash or a branch switch took, and copy any hand edits."""
        folder = self.layout.artifacts
        for place in (folder, self.copies):
            files.remove_drafts(place)
        if not self._restoring:
            for name in {STATE_FILE, *(copy.name for copy in self.copies.glob("*"))}:
                self._mirror(name)
            return
        damaged = self._read(folder)[1]
        how = "damaged" if damaged else "out of date" if (folder / STATE_FILE).exists() else "missing"
        rewound = how == "out of date"
        say(f"{self._shown(STATE_FILE)} was {how}; restored it from the copy in git's folder.")
        for copy in self._copies():
            own, saved = folder / copy.name, copy.read_bytes()
            if own.exists():
                if own.read_bytes() == saved or not (rewound or copy.name == STATE_FILE):
                    continue
                say(f"Set {self._shown(copy.name)} aside as {self.layout.shown(self.back_up(copy.name))}.")
            files.replace(own, saved)
        self._restoring = False

    def save(self, state: TaskState) -> None:
        # Counting from the time makes a record newer than any of an earlier task with this slug.
        state.revision = state.revision + 1 if state.revision else time.time_ns() // 1_000_000
        self._refill()
        text = record.encode(state).encode()
        files.replace(self.layout.artifacts / STATE_FILE, text)
        files.replace(self.copies / STATE_FILE, text, durable=True)

    def read(self, name: str) -> str | None:
        """An artifact as it is now, hand edits included."""
        path = self.layout.artifacts / name
        if not path.exists() and (self._restoring or not (self.layout.artifacts / STATE_FILE).exists()):
            path = self.copies / name
        return files.read_text(path, name=self._shown(name)) if path.exists() else None

    def write(self, name: str, text: str) -> None:
        self._refill()
        for folder in (self.layout.artifacts, self.copies):
            files.replace(folder / name, text)

    def back_up(self, name: str) -> Path:
        """Keep an artifact's present content beside it, under a name that is not taken."""
        self._refill()
        path = self.layout.artifacts / name
        backups = (path.with_name(f"{name}.{number}.bak") for number in range(1, 1_000_000))
        backup = next(candidate for candidate in backups if not candidate.exists())
        for folder in (self.layout.artifacts, self.copies):
            files.replace(folder / backup.name, path.read_bytes())
        return backup

    def journal(self, text: str) -> None:
        """Add a line to PM_LOG.md."""
        line = f"- {time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime())} {' '.join(text.split())}\n"
        self._refill()
        for folder in (self.layout.artifacts, self.copies):
            if not (folder / JOURNAL_FILE).exists():
                files.replace(folder / JOURNAL_FILE, f"# Log of {self.layout.slug}\n\nTimes are UTC.\n\n")
            with (folder / JOURNAL_FILE).open("a", encoding="utf-8", errors="replace") as file:
                file.write(line)

    def forget(self) -> None:
        """Remove all that is in git's folder at one stroke, so that no part of it passes to the slug's next task."""
        records = self.layout.records
        trash = records.parent / ".trash" / records.name
        files.remove(trash)
        if records.exists():
            trash.parent.mkdir(exist_ok=True)
            files.remove(records.rename(trash))

    def _refill(self) -> None:
        """`git clean` or a stash may take the folder during a run. Saving the record alone would hide that."""
        if not (self.layout.artifacts / STATE_FILE).exists():
            for copy in self._copies():
                if not (own := self.layout.artifacts / copy.name).exists():
                    files.replace(own, copy.read_bytes())

    def _copies(self) -> list[Path]:
        """The record comes last: once it is back, the rest is taken to be."""
        return sorted(self.copies.glob("[!.]*"), key=lambda path: path.name == STATE_FILE)

    def _take_lock(self, held: ExitStack, patience: float) -> bool:
        give_up = time.monotonic() + patience
        while True:
            try:
                held.enter_context(files.locked(self.layout.records.with_suffix(".lock"), wait=False))
            except BlockingIOError:
                if time.monotonic() >= give_up:
                    return False
                time.sleep(0.02)
            else:
                return True

    def _read(self, folder: Path) -> tuple[TaskState | None, str]:
        """The record in a folder, or else what is wrong with it."""
        try:
            return record.decode((folder / STATE_FILE).read_bytes()), ""
        except FileNotFoundError:
            return None, ""
        except ValueError as error:
            return None, str(error)
        except record.NewerFormat as version:
            problem = f"has format version {version}, and this goalmake reads up to {record.VERSION}."
            remedy = "Upgrade goalmake. The file was left as it is."
            raise Refused(problem, place=self.layout.shown(folder / STATE_FILE), remedy=remedy) from None

    def _mirror(self, name: str) -> None:
        own, copy = self.layout.artifacts / name, self.copies / name
        if own.is_file() and own.stat().st_size and (not copy.exists() or own.read_bytes() != copy.read_bytes()):
            files.replace(copy, own.read_bytes(), durable=True)

    def _shown(self, name: str) -> str:
        return self.layout.shown(self.layout.artifacts / name)
