"""`approve`: a person accepts an artifact, or sends it back. An approval holds for that very text alone."""

from goalmake import markdown
from goalmake.engine.job import Job, Result
from goalmake.engine.judging.grants import listed_files


def run(job: Job) -> Result:
    task = job.task
    stage = task.pipeline.stages[job.option("approve")[0]]
    assert stage.target
    text = task.text_of(stage)
    granted = grants(job, text)
    question = f"{task.layout.shown(task.layout.artifacts / stage.target)} needs your approval."
    if granted:
        question += f"\nApproving it lets the agent change these protected files: {', '.join(granted)}"
    elif job.option("grants"):
        question += "\nIt lets the agent change no protected file."
    if job.forced:
        job.record.replies = [reply for reply in job.record.replies if reply.verb != "reject"]
    reply = job.ask("approval", question, text, artifact=stage.target)
    if reply.verb == "approve":
        also = f" It grants {', '.join(granted)}." if granted else ""
        return Result(True, f"A person approved {stage.target}.{also}", facts={"granted": granted})
    return Result(False, f"A person rejected {stage.target}: {reply.text}", objection=reply.text or "It was rejected.")


def grants(job: Job, text: str) -> list[str]:
    """The files that the artifact lists under the heading named by `grants`."""
    listed = markdown.section(text, job.option("grants")) if job.option("grants") else None
    return listed_files(listed, job.task.repository.files(job.task.state.base).paths()) if listed else []
