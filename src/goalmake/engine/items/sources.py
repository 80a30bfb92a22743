"""Where a task's items come from, and where they are kept."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from goalmake import files
from goalmake.backlog import prd
from goalmake.backlog.beads import BeadsTracker
from goalmake.backlog.file_tracker import FileTracker
from goalmake.backlog.tracker import Tracker
from goalmake.engine.job import Job
from goalmake.engine.task import Task
from goalmake.errors import Refused
from goalmake.git.repository import Repository

_BACKLOG_FILE = "backlog.jsonl"
_HOME_FILE = "backlog.home"


@dataclass(frozen=True)
class PrdFile:
    """It is read in the user's checkout, so it need not be committed and no agent's edit reaches it."""

    path: Path
    name: str

    @classmethod
    def of(cls, job: Job) -> "PrdFile":
        if not (name := job.option("prd")):
            raise Refused(f'stage "{job.stage.name}" has no PRD.', remedy=f"Give one: {job.task.command} prd=FILE")
        return cls(job.task.project.root / name, name)

    def text(self) -> str:
        return files.read_text(self.path, limit=prd.LIMIT, name=self.name)

    def parse(self) -> prd.Prd:
        return prd.parse(self.path, self.name)


def tracker_of(task: Task) -> Tracker:
    layout = replace(task.layout, root=home_of(task))
    lock = layout.records / "backlog.lock"
    if task.settings.tracker == "beads":
        return BeadsTracker(layout.root, layout.slug, lock)
    return FileTracker(layout.artifacts / _BACKLOG_FILE, lock, task.store.copies / _BACKLOG_FILE)


def settle_here(task: Task) -> None:
    """For the runner: from now on the backlog is the one in this checkout."""
    files.replace(task.layout.records / _HOME_FILE, os.fsencode(task.layout.root))


def home_of(task: Task) -> Path:
    """The checkout that the task last ran in. A person may steer from another, such as the task's own worktree."""
    layout = task.layout
    with suppress(OSError, Refused):
        home = Path(os.fsdecode((layout.records / _HOME_FILE).read_bytes()))
        if home == layout.root or (home.is_dir() and Repository.find(home).common_dir == layout.common_dir):
            return home
    return layout.root


def backlog_job(task: Task) -> Job:
    """The stage that works through the task's backlog. A task that has none is refused."""
    for stage in task.pipeline.stages.values():
        if stage.kind.name == "each":
            return Job(task, stage)
    remedy = f"Start one under another name: {task.project.program} backlog task=NAME prd=FILE"
    raise Refused(f'task "{task.state.slug}" runs {task.pipeline.name}, which has no backlog.', remedy=remedy)
