"""`publish`: push the task's branch, and open or update its one pull request."""

from goalmake.engine import wording
from goalmake.engine.job import Job, Result
from goalmake.engine.remote import Remote


def run(job: Job) -> Result:
    task, remote = job.task, Remote(job.task)
    state = task.state
    if remote.url is None:
        return Result(True, f"There is no remote, so the work is delivered as the branch {state.branch}.")
    remote.push_branch()
    if remote.forge is None:
        return Result(
            True, f"Pushed {state.branch} to {remote.name}, which is on no known forge.", facts={"remote": remote.name}
        )
    from goalmake.forge.text import inert

    base, mask = remote.base_branch(), task.workshop.masker.mask
    drift = remote.drift(base)
    closes = f"Closes #{state.shared['issue']}\n\n" if "issue" in state.shared else ""
    body = closes + inert(mask(f"> {drift}\n\n" * bool(drift) + job.render()))
    title = inert(mask(wording.headline(job.option("title") or state.goal, 120)))
    pull = remote.forge.ensure_pull_request(state.branch, base, title, body, draft=job.option("draft"))
    if state.shared.get("draft") and not job.option("draft"):
        pull = remote.forge.mark_ready(pull)
    state.shared |= {"pull": pull.number, "draft": pull.draft and job.option("draft")}
    if drift:
        task.display.warn(drift)
    closed = "" if pull.state == "open" else f" It is {pull.state}, and no second one is opened."
    return Result(True, f"Pull request: {pull.url}{closed}", facts={"url": pull.url, "remote": remote.name})


def preflight(job: Job) -> None:
    Remote(job.task).check()
