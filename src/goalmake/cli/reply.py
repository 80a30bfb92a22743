"""`goalmake approve`, `reject` and `answer`. They only record; the pipeline's command goes on."""

from argparse import ArgumentParser, Namespace

from goalmake.cli import here
from goalmake.console.screen import write
from goalmake.engine import opening
from goalmake.engine.job import Job
from goalmake.engine.kinds import approve
from goalmake.errors import Refused
from goalmake.state.record import Reply, digest


def add_arguments(parser: ArgumentParser, verb: str) -> None:
    parser.add_argument("slug", metavar="SLUG", help="the task")
    parser.set_defaults(verb=verb, text=[])
    if verb != "approve":
        parser.add_argument(
            "text", metavar="TEXT", nargs="+", help="the answer" if verb == "answer" else "what to change"
        )


def run(arguments: Namespace) -> int:
    task = opening.view(here.project(), arguments.slug)
    verb, text, wait = arguments.verb, " ".join(arguments.text).strip(), task.state.waiting
    if wait is None or wait.wants != ("answer" if verb == "answer" else "approval"):
        remedy = "\n".join(task.ways_on()) if wait else f"See where it stands: goalmake status {arguments.slug}"
        raise Refused(
            f'task "{arguments.slug}" is not waiting for {"an answer" if verb == "answer" else "approval"}.',
            remedy=remedy,
        )
    if verb != "approve" and not text:
        raise Refused("the text is empty.", remedy=f'Say it in words: goalmake {verb} {arguments.slug} "..."')
    about, subject = wait.about, ""
    if wait.artifact:  # It is the file as it is now that is meant, since a person may have edited it first.
        document = task.store.read(wait.artifact)
        if document is None or wait.stage not in task.pipeline.stages:
            gone = wait.artifact if document is None else f'the stage "{wait.stage}"'
            raise Refused(f"{gone} is gone.", remedy=f"Bring the task up to date first: {task.command}")
        about, subject = (
            digest(document),
            f" for {wait.artifact}{', with your edits' * (digest(document) != wait.about)}",
        )
        if verb == "approve" and (granted := approve.grants(Job(task, task.pipeline.stages[wait.stage]), document)):
            write(f"The agent may change these protected files: {', '.join(granted)}")
    task.mailbox.reply(wait.stage, Reply(verb, about, text))
    write(f"Recorded{subject}. To go on: {task.command}")
    return 0
