"""Sending orders to workers, and taking in what they propose. Judging and the record stay on this machine."""

import socket
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from goalmake import files
from goalmake.agents.result import Ending
from goalmake.engine import wording
from goalmake.engine.cluster import bundles, station
from goalmake.engine.cluster.connection import Connection, Lost, Worker, new_key
from goalmake.engine.cluster.roster import OutOfQuota, Roster
from goalmake.engine.machine import executors, proposing
from goalmake.engine.machine.calling import Answer
from goalmake.engine.machine.proposing import Order, Proposal
from goalmake.engine.machine.workshop import Workshop
from goalmake.engine.machine.workspace import Leaked
from goalmake.errors import Refused
from goalmake.model import Deadline, Usage
from goalmake.state.record import digest

_GRACE = 10  # Seconds for a worker to end its agent and send the edits back.
_OVERTIME = 120  # The same after the deadline, when `format` may still run.
_HANDED_ON = "\n\nAn agent on another machine began this. Its edits are in the working tree: go on from them.\n"


class Cluster:
    remote = True

    def __init__(self, workshop: Workshop, address: str, head: str) -> None:
        if obstacle := _obstacle(workshop, head):
            raise Refused(obstacle, place="cluster", remedy="Run this task on one machine: give an empty cluster=")
        self._workshop = workshop
        self._repository = workshop.repository
        self._client = _client(workshop)
        self._stocking: defaultdict[Worker, threading.Lock] = defaultdict(threading.Lock)
        self._connection = Connection(address)
        try:
            self._roster = Roster(self._connection, workshop.display)
        except BaseException:
            self._connection.close()
            raise
        workers, threads = len(self._roster.first), sum(worker.threads for worker in self._roster.first)
        workshop.display.say(f"Cluster: {wording.count(workers, 'worker')}, {wording.count(threads, 'thread')}.")

    def run(self, orders: Sequence[Order]) -> executors.Results:
        for space in (self._workshop.space(order.slot) for order in orders):
            if space.checkout.exists:  # After a crash, its old edits would be taken for this attempt's.
                space.remove()
        return executors.at_once(self._carry_out, orders)

    def close(self) -> None:
        waiting = Deadline(_GRACE)
        with suppress(Refused):
            for worker in self._roster.used():
                with suppress(Lost):
                    self._connection.call(worker, station.release, self._client, give_up=lambda: waiting.passed)
        self._connection.close()

    def _carry_out(self, order: Order, stop: Deadline) -> Proposal:
        """A worker that is out of quota hands the attempt on, with its edits. Each is tried once at most."""
        started, deadline = time.monotonic(), Deadline(order.seconds, stop)
        usage, spent = Usage(), set[Worker]()
        commit = order.start if order.start != order.parent else None
        while True:
            try:
                with self._roster.lease(deadline, spent) as worker:
                    late = _failure("The time ran out before a worker was free.", Ending.TIMEOUT)
                    proposal = self._try(worker, replace(order, seconds=deadline.left()), stop) if worker else late
            except OutOfQuota as error:
                answer = Answer(Ending.QUOTA, usage=usage, until=error.until)
                return Proposal(answer, time.monotonic() - started, commit)
            if proposal is None:
                continue
            usage += proposal.answer.usage
            if not (worker and proposal.answer.until) or proposal.leaks:
                break
            self._roster.spend(worker, proposal.answer.until)
            spent.add(worker)
            back = wording.moment(proposal.answer.until)
            self._workshop.display.say(f"Worker {worker.address} is out of quota until {back}.")
            if proposal.commit:
                request = replace(order.request, prompt=order.request.prompt.removesuffix(_HANDED_ON) + _HANDED_ON)
                commit, order = proposal.commit, replace(order, start=proposal.commit, request=request)
        if stop.passed and proposal.commit:
            self._leave_for_recovery(order, proposal.commit)
        answer = replace(proposal.answer, usage=usage, until=None)
        return replace(proposal, answer=answer, seconds=time.monotonic() - started)

    def _try(self, worker: Worker, order: Order, stop: Deadline) -> Proposal | None:
        """None if the worker cannot make attempts, so that another should."""
        shop, number = self._workshop, order.request.number
        try:
            self._stock(worker, order, Deadline(order.seconds, stop))
            shop.display.show("activity", f"attempt {number} is on {worker.address}")
            parcel = self._send(worker, order, stop)
        except Lost as error:
            self._roster.forget(worker)
            return _failure(shop.masker.mask(f"Worker {worker.address} {error}."))
        self._keep_logs(worker, order, parcel)
        if parcel.proposal is None:
            if not stop.passed:  # Or it is only that `setup` was cut off.
                self._roster.dismiss(worker.address, shop.masker.mask(parcel.refusal))
            return None
        for warning in parcel.warnings:
            shop.display.warn(shop.masker.mask(f"Worker {worker.address}: {warning}"))
        return self._admit(worker, order, parcel.proposal, parcel.bundle)

    def _stock(self, worker: Worker, order: Order, deadline: Deadline) -> None:
        """Send the commits that the worker lacks, and only those."""
        commits = list(dict.fromkeys([order.parent, order.start]))

        def offer(bundle: bytes) -> list[str] | None:
            return self._connection.call(
                worker, station.stock, self._client, commits, bundle, give_up=lambda: deadline.passed
            )

        with self._stocking[worker]:
            if (tips := offer(b"")) is not None:
                offer(bundles.pack(self._repository, self._workshop.layout.refs, commits, tips))

    def _send(self, worker: Worker, order: Order, stop: Deadline) -> station.Parcel:
        mask, key = self._workshop.masker.mask, new_key("attempt")
        order = replace(order, request=replace(order.request, prompt=mask(order.request.prompt)))
        order = replace(order, history=mask(order.history))
        limit, told = Deadline(order.seconds + _OVERTIME), threading.Event()

        def give_up() -> bool:
            if stop.passed and not told.is_set():
                told.set()
                limit.shorten(_GRACE)
                self._connection.cut_off(worker, key)
            return limit.passed

        arguments = (self._client, order, key, worker.identity)
        return self._connection.call(worker, station.attempt, *arguments, give_up=give_up, key=key)

    def _admit(self, worker: Worker, order: Order, sent: Proposal, bundle: bytes) -> Proposal:
        """Only the tree is taken. The commit is made here, with this machine's identity and signature."""
        shop, repository, mask = self._workshop, self._repository, self._workshop.masker.mask
        agent = mask(f"{sent.answer.agent} on {worker.address}") if sent.answer.agent else ""
        answer = replace(sent.answer, reply=mask(sent.answer.reply), problem=mask(sent.answer.problem), agent=agent)
        if sent.leaks or not sent.commit:
            return Proposal(answer, sent.seconds, leaks=tuple(map(mask, sent.leaks)))
        try:
            tree = bundles.admit(repository, bundle, sent.commit, order.parent, shop.masker)
        except Leaked as leak:
            files.replace(self._log(order, "masked.patch"), leak.patch)
            return Proposal(answer, sent.seconds, leaks=tuple(leak.paths))
        except Refused as error:
            words = wording.headline(error.detail or error.problem, 300)
            problem = mask(f"What worker {worker.address} sent back was refused: {words}")
            return Proposal(replace(answer, ending=Ending.FAILED, problem=problem, until=None), sent.seconds)
        if tree == repository.tree_of(order.parent):
            return Proposal(answer, sent.seconds)
        message = proposing.message(shop.layout.slug, order.request.number, order.subject, answer.reply)
        return Proposal(answer, sent.seconds, repository.commit(tree, order.parent, message))

    def _keep_logs(self, worker: Worker, order: Order, parcel: station.Parcel) -> None:
        for suffix in parcel.logs.keys() & station.LOGS:
            path, text = self._log(order, suffix), self._workshop.masker.mask(parcel.logs[suffix])
            if suffix.endswith("log"):
                earlier = path.read_text(errors="replace") if path.exists() else ""
                text = f"{earlier}# On {worker.address}\n{text}"
            files.replace(path, text)

    def _log(self, order: Order, suffix: str) -> Path:
        return self._workshop.layout.logs / f"{order.request.stage}-{order.request.number}.{suffix}"

    def _leave_for_recovery(self, order: Order, commit: str) -> None:
        """An interrupted attempt's edits are looked for in its checkout on this machine."""
        space = self._workshop.space(order.slot)
        space.create(order.parent)
        space.checkout.lay(commit)


def _client(workshop: Workshop) -> station.Client:
    repository, boundary = workshop.repository, workshop.repository.common_dir / "shallow"
    shallow = boundary.read_text() if boundary.exists() else ""
    object_format = repository.git("rev-parse", "--show-object-format")
    name = digest([socket.gethostname(), str(repository.common_dir), object_format, shallow])
    settings = replace(workshop.settings, verify=(), forge=None)
    return station.Client(name, object_format, shallow, workshop.layout.slug, settings, workshop.agents)


def _failure(problem: str, ending: Ending = Ending.FAILED) -> Proposal:
    return Proposal(Answer(ending, problem=problem), 0.0)


def _obstacle(workshop: Workshop, commit: str) -> str:
    """What a checkout needs that no bundle holds."""
    if workshop.settings.copy:
        return "copy names files outside git, which may hold secrets and so are not sent to workers."
    if workshop.repository.submodules(commit):
        return "the repository has submodules, whose files cannot be sent to workers."
    tree = workshop.repository.files(commit)
    for path in (path for path in tree.paths() if path.rpartition("/")[2] == ".gitattributes"):
        lines = (line.split() for line in (tree.read(path) or b"").splitlines() if not line.startswith(b"#"))
        if used := {b"filter=lfs", b"filter=git-crypt"}.intersection(word for line in lines for word in line):
            return f"{path} sets {min(used).decode()}, and the content of such files cannot be sent to workers."
    return ""
