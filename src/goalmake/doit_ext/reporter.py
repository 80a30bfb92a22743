"""doit's reporter, silent about stages: they announce themselves, since back edges run them out of doit's sight."""

from typing import Any

from doit.reporter import ConsoleReporter

MARK = {"goalmake": True}  # The `meta` of our tasks.


class Reporter(ConsoleReporter):  # type: ignore[misc]
    def execute_task(self, task: Any) -> None:
        if task.meta != MARK:
            super().execute_task(task)

    def skip_uptodate(self, task: Any) -> None:
        if task.meta != MARK:
            super().skip_uptodate(task)
