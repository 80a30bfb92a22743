"""How far a stage has come, as `status` and the report show it, without their knowing its kind."""

from dataclasses import dataclass, field
from typing import Any

from goalmake.engine.job import Job
from goalmake.engine.task import Task


@dataclass(frozen=True)
class Progress:
    """What the optional `progress(job)` of a kind's module gives. All text is plain, and may be an agent's."""

    headline: str  # Such as "3 of 9 done, 1 failed".
    lines: list[str] = field(default_factory=list)  # An indented line belongs to the one above it.
    rows: list[list[str]] = field(default_factory=list)  # A table, which may be long. The first row names its columns.
    json: dict[str, Any] = field(default_factory=dict)
    next: list[str] = field(default_factory=list)  # What a person can type, where the stage knows best.


def of(task: Task) -> dict[str, Progress]:
    """The progress of each stage that has any to report. Nothing is written."""
    jobs = (Job(task, stage) for stage in task.pipeline.stages.values() if stage.kind.changes_code)
    reports = {job.stage.name: job.kind.progress(job) for job in jobs if hasattr(job.kind, "progress")}
    return {name: report for name, report in reports.items() if report}
