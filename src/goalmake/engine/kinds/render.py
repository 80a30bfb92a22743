"""`render`: a template becomes the target."""

from goalmake.engine.job import Job, Result


def run(job: Job) -> Result:
    return Result(True, f"Wrote {job.stage.target}." if job.stage.target else "Rendered.", job.render())
