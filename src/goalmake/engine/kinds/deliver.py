"""`deliver`: give the verdict, which is the first whose condition holds, and write it up."""

from goalmake.engine.job import Job, Result


def run(job: Job) -> Result:
    task = job.task
    verdict, succeeded = _verdict(job)
    text = job.render(verdict=verdict, succeeded=succeeded)
    task.state.verdict = verdict
    if succeeded and job.option("remove_worktree"):
        task.branch.remove_checkouts()
    return Result(succeeded, verdict, text)


def _verdict(job: Job) -> tuple[str, bool]:
    """Failures are tried first. Where nothing is said, or nothing holds, the stages before it decide."""
    for key in ("failure", "success"):
        for verdict, condition in job.stage.values[key].mapping().items() if key in job.stage.values else ():
            if job.holds(condition):
                return verdict, key == "success"
    earlier = (job.task.state.stage(stage.name) for stage in job.task.pipeline.before(job.stage))
    succeeded = "success" not in job.stage.values and all(record.status.ok for record in earlier)
    return "DELIVERED" if succeeded else "FAILED", succeeded
