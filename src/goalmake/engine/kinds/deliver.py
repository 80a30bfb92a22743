"""`deliver`: give the verdict, which is the first whose condition holds, and write it up."""

from goalmake.engine import context, freshness, report, validation
from goalmake.engine.job import Job, Result
from goalmake.errors import Refused


def run(job: Job) -> Result:
    task = job.task
    others = _unforeseen(job)
    verdict, succeeded = _verdict(job, spoiled=bool(others))
    facts = {name: context.StageFacts(task, task.pipeline.stages[name]) for name in others}
    text = job.render(verdict=verdict, succeeded=succeeded, other_failures=facts)
    task.state.verdict = verdict
    if succeeded and job.option("remove_worktree"):
        task.branch.remove_checkouts()
    _write_report(job, succeeded)
    return Result(succeeded, verdict, text)


def _write_report(job: Job, succeeded: bool) -> None:
    """A mistake in the page's template does not hold up the delivery."""
    task = job.task
    try:
        task.display.say(f"Report: {task.layout.shown(report.write(task, delivering=(job.stage.name, succeeded)))}")
    except Refused as error:
        task.display.warn(f"{report.FILE} was not written. {error}")


def _unforeseen(job: Job) -> list[str]:
    """The checks that did not pass and that no condition names, such as one added to a bundled pipeline."""
    project = job.task.project
    conditions = (source for key, source in validation.sources(project, job.stage) if key in ("failure", "success"))
    named = {path[:2] for source in conditions for path in project.analyst.uses(source).paths}
    return [name for name in freshness.setbacks(job.task, job.stage) if ("stages", name) not in named]


def _verdict(job: Job, *, spoiled: bool) -> tuple[str, bool]:
    """Failures are tried first. Where nothing is said, or nothing holds, the stages before it decide."""
    for key in ("failure",) if spoiled else ("failure", "success"):
        for verdict, condition in job.stage.values[key].mapping().items() if key in job.stage.values else ():
            if job.holds(condition):
                return verdict, key == "success"
    earlier = (job.task.state.stage(stage.name) for stage in job.task.pipeline.before(job.stage))
    succeeded = "success" not in job.stage.values and all(record.status.ok for record in earlier)
    return "DELIVERED" if succeeded else "FAILED", succeeded
