"""`each`: work through a backlog, a fresh run for each item. An item closes once its verified commit has landed."""

from functools import partial

from goalmake.backlog import actions
from goalmake.backlog import progress as standings
from goalmake.backlog.items import Backlog, Item
from goalmake.engine.attempts import Assignment, Attempts
from goalmake.engine.items import priming, reporting
from goalmake.engine.items.keeper import Keeper
from goalmake.engine.items.landing import Landing
from goalmake.engine.items.notebook import Notebook, outline
from goalmake.engine.items.sources import PrdFile, tracker_of
from goalmake.engine.job import Job, Result
from goalmake.engine.progress import Progress
from goalmake.errors import Refused
from goalmake.state.record import Flight, digest


def run(job: Job) -> Result:
    job.record.facts = {}  # They list every item, and each save would write them again.
    loop = _Loop(job)
    with loop.attempts.running():
        ending, summary, backlog = loop.run()
    facts = {
        "ending": ending,
        "items": reporting.items(backlog),
        "dependencies": reporting.added_dependencies(job.task),
        "ways_on": reporting.ways_on(job, ending, standings.of(backlog)),
    }
    return Result(ending == "done", summary, loop.attempts.log(), facts)


def preflight(job: Job) -> None:
    PrdFile.of(job).parse()
    tracker_of(job.task).read()


def why_stale(job: Job) -> str:
    book = Notebook.of(job)
    try:
        prd = PrdFile.of(job)
        if digest(prd.text()) != book.prd:
            return f"{prd.name} changed"
        return "the backlog changed" * (outline(tracker_of(job.task).read()) != book.left)
    except Refused as error:  # Running it says more.
        return f"{error.place} {error.problem.rstrip('.')}".strip()


def progress(job: Job) -> Progress | None:
    try:
        backlog = tracker_of(job.task).read()
    except Refused as error:
        return Progress("the backlog cannot be read", str(error).splitlines(), json={"error": str(error)})
    return reporting.report(job, backlog) if backlog.items else None


class _Loop:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._task = job.task
        self.attempts = Attempts(job)
        self._keeper = Keeper(job)
        self._landings: dict[str | None, Landing] = {}  # For the items in hand.

    def run(self) -> tuple[str, str, Backlog]:
        """How it ended ("done", "empty", "blocked", "failed", "budget" or "stopped"), why, and the items by then."""
        attempts, keeper = self.attempts, self._keeper
        keeper.open()
        for item in standings.of(keeper.tracker.read()).failed:  # A fix by hand or to the PRD may have settled it.
            if self._landing(item).is_met_already():
                keeper.close_unchanged(item)
        while True:
            if attempts.awaiting_judgement:
                self._work(keeper.tracker.read(), [])
            backlog = keeper.look()
            attempts.let_people_in()
            ready = backlog.ready()
            if ending := self._ending(backlog, ready):
                attempts.abandon()
                keeper.count_runs()
                keeper.close(backlog)
                return *ending, backlog
            if items := self._claim(ready):
                self._work(backlog, items)

    def _ending(self, backlog: Backlog, ready: list[Item]) -> tuple[str, str] | None:
        problem, spent = "" if self._greenfield else self._red(), self.attempts.budget.exhausted()
        if ready and not (problem or spent):
            return None
        standing = standings.of(backlog)
        if standing.ending:
            return standing.ending, f"{standing.summary}." if standing.total else "There is no item to work on."
        return "stopped" if problem else "budget", f"{standing.summary}. {problem or spent}"

    @property
    def _greenfield(self) -> bool:
        """Whether the next item is the first of a project that has no tests."""
        earlier = (self._task.state.stage(stage.name) for stage in self._task.pipeline.before(self._job.stage))
        return not self._keeper.notebook.founded and any(record.facts.get("greenfield") for record in earlier)

    def _red(self) -> str:
        """Only an empty project, a fix by hand or a change to the checks can make the head fail."""
        for gate in self.attempts.assessor.gates:
            if not (standing := self._task.bench.standing(gate)).passed:
                return f"{gate.stage.name} fails on the branch as it is: {standing.summary}"
        return ""

    def _claim(self, ready: list[Item]) -> list[Item]:
        """The items for the next round. None, if the backlog has changed and must be looked at again."""
        self._landings, chosen = {}, self._choose(ready)
        if not self.attempts.unfinished and (met := [item for item in chosen if self._landing(item).is_met_already()]):
            for item in met:
                self._keeper.close_unchanged(item)
            return []
        claimed = list(filter(None, (actions.claim(self._keeper.tracker, item.id) for item in chosen)))
        if self.attempts.unfinished and len(claimed) < len(self.attempts.unfinished):
            self.attempts.abandon()  # They waited for quota, and one is no longer wanted.
            return []
        for item in claimed:
            self._task.tell(f"Working on {item}.")
        return claimed

    def _choose(self, ready: list[Item]) -> list[Item]:
        """An item that met a conflict goes first in a round, where nothing can land before it."""
        conflicted = self._keeper.notebook.conflicted
        if parked := {flight.item for flight in self.attempts.unfinished}:
            return [item for item in ready if item.id in parked]
        budget = self.attempts.budget
        workers = 1 if self._red() else int(min(self._job.option("workers"), budget.runs_left, budget.iterations_left))
        later = [item.id for item in ready if item.id in conflicted][1:]
        chosen = [item for item in ready if item.id not in later][:workers]
        return sorted(chosen, key=lambda item: item.id not in conflicted)

    def _work(self, backlog: Backlog, items: list[Item]) -> None:
        """One round. Its runs land one at a time, each judged on top of those before it."""
        for flight in self.attempts.round([item.id for item in items], partial(self._assign, backlog, items)):
            item = backlog.by_id.get(flight.item or "") or Item(flight.item or "", "")  # It may have been deleted.
            self.attempts.conclude(flight, self._landing(item).assess(flight))
            self._keeper.count_runs(as_assigned=item)

    def _assign(self, backlog: Backlog, items: list[Item], flight: Flight) -> Assignment:
        item = next(item for item in items if item.id == flight.item)
        return priming.assignment(self._task, self._keeper, backlog, self._landing(item), items)

    def _landing(self, item: Item) -> Landing:
        known = self._landings.get(item.id)
        if known is None or known.head != self._task.state.head:
            known = self._landings[item.id] = Landing(
                self._job, self.attempts.budget, item, greenfield=self._greenfield
            )
        return known
