"""`approve`: a person accepts an artifact, or sends it back. An approval holds for that very text alone."""

import re

from goalmake import markdown
from goalmake.engine.job import Job, Result

# A bullet names a file by its first code span, or else by its first word if that looks like a path.
_BULLET = re.compile(
    r"^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s+)?[*_]*(?:`([^`\n]+)`|([\w*-]*[./][\w./*-]*[\w*/]))", re.MULTILINE
)


def run(job: Job) -> Result:
    task = job.task
    stage = task.pipeline.stages[job.option("approve")[0]]
    assert stage.target
    text = task.text_of(stage)
    granted = grants(job, text)
    question = f"{task.layout.shown(task.layout.artifacts / stage.target)} needs your approval."
    if granted:
        question += f"\nApproving it lets the agent change these protected files: {', '.join(granted)}"
    reply = job.ask("approval", question, text, artifact=stage.target)
    if reply.verb == "approve":
        return Result(True, f"A person approved {stage.target}.", facts={"granted": granted})
    return Result(False, f"A person rejected {stage.target}: {reply.text}", objection=reply.text or "It was rejected.")


def grants(job: Job, text: str) -> list[str]:
    """The files that the artifact lists under the heading named by `grants`."""
    listed = markdown.section(text, job.option("grants")) if job.option("grants") else None
    return [f"/{(span or word).strip().removeprefix('./').lstrip('/')}" for span, word in _BULLET.findall(listed or "")]
