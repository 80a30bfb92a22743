"""`measure`: the criterion, read as a number or by its exit code, against its target."""

from goalmake.engine import wording
from goalmake.engine.bench import Judgement, Trial
from goalmake.engine.gauge import Gauge
from goalmake.engine.job import Job, Result
from goalmake.state.record import Outcome


def run(job: Job) -> Result:
    """One sample is taken again, which shows noise. Several were already confirmed when the goal was reached."""
    gauge, bench, state = Gauge(job), job.task.bench, job.task.state
    baseline = gauge.baseline
    earlier = bench.recall(job, "standing", state.tree)
    found = bench.standing(job, afresh=job.forced or gauge.samples == 1)
    noise = ""
    if earlier and gauge.samples == 1 and gauge.show(earlier) != gauge.show(found):
        noise = (
            f"The same commit measured {gauge.show(earlier)} and then {gauge.show(found)}, so the criterion is noisy "
            "and what was kept may be luck. Give samples=5 to keep only what beats the noise."
        )
        job.task.display.warn(noise)
    open_ended = bool(gauge.target and gauge.target.open_ended)
    passed = _improved(job, gauge, found) if open_ended else gauge.reached(found)
    samples = wording.count(len(found.samples), "sample")
    summary = (
        f"{gauge.show(found).capitalize()}, on {samples}; the target is {gauge.goal}."
        if found.passed
        else found.summary
    )
    facts = {
        "value": gauge.show(found),
        "baseline": gauge.show(baseline),
        "target": gauge.goal,
        "open_ended": open_ended,
        "samples": samples,
        "noise": noise,
    }
    return Result(passed, summary, summary, facts, objection="" if passed else f"{summary}\n{found.detail}")


def judge(job: Job, trial: Trial) -> Judgement:
    return Gauge(job).take(trial)


def way(job: Job) -> object:
    return Gauge(job).way


def preflight(job: Job) -> None:
    Gauge(job)


def _improved(job: Job, gauge: Gauge, found: Judgement) -> bool:
    """Each kept attempt has shown its gain. A fix by hand has not, so then the measurement decides."""
    outcomes = {entry.outcome for entry in job.task.state.history}
    if found.passed and Outcome.MANUAL in outcomes:
        return gauge.aim.gain(gauge.value(found), gauge.value(gauge.baseline)) > 0
    return found.passed and Outcome.KEPT in outcomes
