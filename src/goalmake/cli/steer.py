"""`goalmake steer`: tell a task something, whether or not it is running."""

from argparse import ArgumentParser, Namespace

from goalmake.cli import here
from goalmake.console.screen import write
from goalmake.engine import opening
from goalmake.errors import Refused


def add_arguments(parser: ArgumentParser, verb: str) -> None:
    parser.add_argument("slug", metavar="SLUG", help="the task")
    parser.add_argument("--note", metavar="TEXT", help="advice for the agent's next attempt")
    parser.add_argument("--pause", action="store_true", help="stop after the attempt in hand; the same command resumes")


def run(arguments: Namespace) -> int:
    task = opening.view(here.project(), arguments.slug)
    if not (arguments.note or "").strip() and not arguments.pause:
        raise Refused("nothing to do.", place="goalmake steer", remedy="Give --note TEXT or --pause.")
    running = task.store.is_running()
    if arguments.note:
        task.mailbox.note(arguments.note.strip())
        write("The next attempt will get the note." + ("" if running else f" To go on: {task.command}"))
    if arguments.pause:
        task.mailbox.pause()
        write(
            "It will pause after the attempt in hand."
            if running
            else "It is not running; its next run will pause once."
        )
    return 0
