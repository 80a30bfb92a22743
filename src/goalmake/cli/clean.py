"""`goalmake clean`: remove a task's checkouts and containers. Even `--all` only moves its work out of the way."""

import os
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing

from goalmake.cli import here
from goalmake.console.screen import Screen, write
from goalmake.engine import opening
from goalmake.engine.task import Task
from goalmake.state import board
from goalmake.state.store import Store


def add_arguments(parser: ArgumentParser, verb: str) -> None:
    parser.add_argument("slug", metavar="SLUG", help="the task")
    parser.add_argument("--all", action="store_true", help="also set its branch and artifacts aside, to start afresh")


def run(arguments: Namespace) -> int:
    project = here.project()
    if arguments.slug not in project.slugs():
        raise project.unknown(arguments.slug)
    store = Store(project.layout(arguments.slug))
    with store.lock(), closing(opening.bare(project, store, Screen(), despite_damage=arguments.all)) as task:
        task.branch.dismantle()
        write(f"Removed the checkouts and containers of {arguments.slug}.")
        if arguments.all:
            _set_aside(task)
        else:
            write(f"Its branch and {task.layout.shown(task.layout.artifacts)}/ are kept.")
    return 0


def _set_aside(task: Task) -> None:
    layout, repository, state = task.layout, task.repository, task.state
    task.branch.refuse_if_checked_out()
    stamp = f"{state.slug}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    archive, refs = task.project.make_run_folder() / ".archive" / stamp, f"refs/goalmake/_archive/{stamp}"
    moved = {ref: f"{refs}{ref.removeprefix(layout.refs)}" for ref in repository.refs(f"{layout.refs}/")}
    moved[f"refs/heads/{state.branch}"] = f"{refs}/branch"
    for old, new in moved.items():
        if commit := repository.identify(old):
            repository.set_refs({new: commit, old: None})
    archive.mkdir(parents=True)
    for folder, name in ((layout.artifacts, "artifacts"), (layout.run, "run")):
        if folder.exists():
            folder.rename(archive / name)
    task.store.forget()
    board.set_row(task.project.root / task.settings.board, layout.board_lock, state.slug, None)
    write(f"The slug is free. Its files are in {layout.shown(archive)}, and its commits under {refs}/")
