"""`goalmake items`: a task's backlog, or how a PRD would be read. Nothing is written."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from goalmake.backlog import prd, progress
from goalmake.backlog.items import Backlog
from goalmake.cli import here
from goalmake.console.screen import write
from goalmake.engine import opening
from goalmake.engine.items import reporting, sources


def add_arguments(parser: ArgumentParser, verb: str) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("slug", metavar="SLUG", nargs="?", help="the task")
    source.add_argument("--from", dest="prd", metavar="PRD", help="a Markdown file, to see how it would be read")
    parser.add_argument("--json", action="store_true", help="print the items as Beads issues")


def run(arguments: Namespace) -> int:
    notes: tuple[str, ...] = ()
    if arguments.prd is None:
        task = opening.view(here.project(), arguments.slug)
        sources.backlog_job(task)
        backlog = sources.tracker_of(task).read()
    else:
        parsed = prd.parse(Path(arguments.prd), arguments.prd)
        backlog, notes = Backlog(parsed.items), parsed.notes
    if arguments.json:
        write(json.dumps([item.to_json() for item in backlog.items], indent=2))
    else:
        write("\n".join([*_lines(backlog), *([""] * bool(notes)), *notes]))
    return 0


def _lines(backlog: Backlog) -> list[str]:
    """A line for each item, with its note and its check under it, since a check is a command that will be run."""
    rows = reporting.table(reporting.items(backlog))[1:]
    widths = [max(len(row[column]) for row in rows) for column in range(4)] if rows else []
    lines = []
    for item, (*cells, title, note) in zip(backlog.items, rows, strict=True):
        start = "".join(f"{cell:{width}}  " for cell, width in zip(cells, widths, strict=True) if width)
        check = f"Check: {' '.join(item.check.split())}" if item.check else ""
        lines += [start + title, *(" " * (len(start) + 2) + text for text in (note, check) if text)]
    return [*lines, "", progress.of(backlog).summary] if rows else ["There are no items yet."]
