"""The task's branch and its worktree: where they start, hand fixes, and mending them after a crash.

While `agent_owns_tree` is set, both are the runner's: what is found there is saved under a ref, and they are put back
to `head` (with `leftover` as uncommitted edits). At any other time, what is found there is a person's fix.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from goalmake import files
from goalmake.engine import wording
from goalmake.engine.workspace import WORK, Leaked, checkout_of
from goalmake.errors import GoalmakeError, Refused
from goalmake.git.checkout import worktrees
from goalmake.git.repository import Repository
from goalmake.state.record import Entry, Flight, Outcome

if TYPE_CHECKING:
    from goalmake.engine.task import Task


def starting_point(repository: Repository, given: str | None) -> tuple[str, str]:
    """The name and the commit of `base=`, or else of HEAD."""
    commit = repository.resolve(given or "HEAD")
    if commit is None and given:
        raise Refused(f'"{given}" is no branch, tag or commit here.', place="base", remedy="Check it with `git log`.")
    if commit is None:
        remedy = "Make one: git add -A && git commit --allow-empty -m Start"
        raise Refused("this repository has no commit yet.", remedy=remedy)
    return given or repository.current_branch() or commit, commit


class Branch:
    def __init__(self, task: "Task") -> None:
        self._task = task
        self._state = task.state
        self._repository = task.repository
        self._ref = f"refs/heads/{task.state.branch}"
        sandbox = task.settings.sandbox.plain()
        trusted = (sandbox.get("kind") if isinstance(sandbox, dict) else sandbox) == "none"
        self.checkout = checkout_of(task.repository, task.layout, WORK, distrust=not trusted)

    @property
    def resting(self) -> str:
        """The commit whose files the worktree holds while no agent is at work."""
        return self._state.leftover or self._state.head

    @contextmanager
    def tended(self) -> Iterator[None]:
        """Mend what the last run left, take up hand fixes, and on the way out hand the worktree back."""
        marker = self._task.layout.records / "running"
        if marker.exists():
            self._clear_leftovers()
        if not self._state.base:
            self._choose_base(first=True)
        files.replace(marker, "")
        self.recover()
        self.take_hand_fix()
        self._choose_base(first=False)
        try:
            yield
        except BaseException as error:
            with suppress(Exception):  # If this fails too, as on a full disk, the next run does it.
                self.recover(forget_idle=isinstance(error, GoalmakeError))
                self._task.save()
                marker.unlink()
            raise
        marker.unlink(missing_ok=True)

    def ensure_worktree(self) -> None:
        state, link = self._state, self._task.layout.run / WORK
        if not self.checkout.exists:
            self._repository.check_version()
            self.refuse_if_checked_out()
            self._task.workshop.space(WORK).create(state.head, state.branch)
            if state.leftover:
                self.checkout.lay(state.leftover)
        if not link.is_symlink() or link.readlink() != self.checkout.path:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(self.checkout.path)

    def dismantle(self) -> None:
        """Remove the checkouts and containers, once all that is in them is safe in git."""
        self._clear_leftovers()
        if self._state.base:
            self.recover()
            self.take_hand_fix()
        elif (tip := self._tip()) and (found := self._found_in(WORK, tip)):  # The record is lost.
            self._state.head = tip
            self._rescue(found)
        self.remove_checkouts()

    def remove_checkouts(self) -> None:
        workshop = self._task.workshop
        for slot in workshop.slots():
            workshop.space(slot).remove()
        files.remove(self._task.layout.checkouts)
        (self._task.layout.run / WORK).unlink(missing_ok=True)

    def has_hand_fix(self) -> bool:
        """Whether the worktree or the branch seems to hold one. Nothing is written."""
        state = self._state
        if state.agent_owns_tree or not state.head:
            return False
        edited = self.checkout.exists and self.checkout.status(unstaged=bool(state.leftover)).changed
        return bool(edited) or self._tip() not in (None, state.head)

    def take_hand_fix(self) -> None:
        """Commit what a person changed in the worktree, and take up what they committed themselves."""
        state, repository = self._state, self._repository
        tip, subject = self._tip() or state.head, ""
        if self.checkout.exists:
            status = self.checkout.status()
            if status.branch != state.branch or status.conflicted:
                problem = "is in the middle of a merge." if status.conflicted else f"is not on {state.branch}."
                remedy = f"Finish what you began there, go back to {state.branch}, then run the same command again."
                raise Refused(problem, place=self._task.layout.shown(self._task.layout.run / WORK), remedy=remedy)
            if status.commit != tip:  # The branch was deleted.
                self.checkout.attach(tip, state.branch)
                status = self.checkout.status()
            tree = self.checkout.snapshot(self.checkout.flattened(status.changed)) if status.changed else None
            if state.leftover and tree == repository.tree_of(state.leftover) and tip == state.head:
                return
            if tree and tree != repository.tree_of(tip):
                subject = (
                    repository.subjects(state.leftover, 1)[0].partition(" ")[2] if state.leftover else "Fix by hand"
                )
                tip = repository.commit(
                    tree, tip, f"{subject}\n\nGoalmake-Task: {state.slug}\nGoalmake-Attempt: manual"
                )
                repository.set_refs({self._ref: tip})
            state.leftover = None
        if tip != state.head:
            self._adopt(tip, subject or repository.subjects(tip, 1)[0].partition(" ")[2])

    def settle(self, holds: str | None) -> None:
        """Bring the branch and the worktree in line with the state. `holds` is what the runner knows to be there."""
        state, repository = self._state, self._repository
        wanted = repository.tree_of(self.resting)
        if holds and repository.tree_of(holds) == wanted:
            repository.set_refs({self._ref: state.head})
            return
        found = self._found_in(WORK) if holds else None
        self.checkout.reset(state.head, state.branch, self.resting)
        if holds and found and found != repository.tree_of(holds):
            if carried := repository.replay(holds, found, wanted):
                self.checkout.lay(carried)  # A person edited it meanwhile; that is taken up as a hand fix.
            else:
                self._rescue(found)

    def recover(self, *, forget_idle: bool = False) -> None:
        """End the attempts whose agents were cut off, saving their edits, and take the worktree back."""
        state, repository = self._state, self._repository
        if not state.agent_owns_tree:
            return
        cut_off = [flight for flight in state.flights if flight.phase == "working"]
        entries = [entry for flight in cut_off if (entry := self._interrupted(flight, forget_idle))]
        known = [self.resting, *(flight.commit for flight in state.flights), *(e.commit for e in state.history[-9:])]
        found = None if any(flight.slot == WORK for flight in cut_off) else self._found_in(WORK)
        if found and found not in map(repository.tree_of, filter(None, known)):
            self._rescue(found)
        state.flights = [flight for flight in state.flights if flight not in cut_off]
        state.history += entries
        self._task.save()
        self._put_back()
        for entry in entries:
            self._task.tell(f"Attempt {entry.attempt} was interrupted. {entry.reason}")

    def attempt_ref(self, attempt: int) -> str:
        return f"{self._task.layout.refs}/attempts/{attempt}"

    def move_head(self, commit: str) -> None:
        self._state.head, self._state.tree = commit, self._repository.tree_of(commit)

    def _put_back(self) -> None:
        state = self._state
        if self.checkout.exists:
            self.checkout.reset(state.head, state.branch, self.resting)
        elif self._tip():
            self._repository.set_refs({self._ref: state.head})
        state.agent_owns_tree = False
        self._task.save()

    def _tip(self) -> str | None:
        return self._repository.identify(self._ref)

    def _choose_base(self, *, first: bool) -> None:
        """A task starts from HEAD or `base=`, and follows that until it has work or a baseline of its own."""
        state, repository = self._state, self._repository
        given = self._task.inputs.values["base"]
        if state.pinned:
            if given and given != state.base_ref and repository.resolve(given) != state.base:
                remedy = f"Rebase {state.branch} yourself, or start afresh: goalmake clean {state.slug} --all"
                raise Refused(
                    f"this task has started from {state.base_ref}, so base={given} comes too late.", remedy=remedy
                )
            return
        name, commit = starting_point(repository, given) if given or first or state.refused else (state.base_ref, None)
        commit = commit or repository.resolve(name) or state.base
        if first:
            self._refuse_taken_branch()
        if commit == state.base and name == state.base_ref:
            return
        state.base_ref, state.base = name, commit
        self.move_head(commit)
        state.agent_owns_tree = True  # If this is cut short, the next run puts the branch there.
        self._task.save()
        self._put_back()
        start = commit[:10] if commit.startswith(name) else f"{name} at {commit[:10]}"
        self._task.tell(f"Starting from {start}, on the branch {state.branch}.")
        self.warn_of_unseen_changes()

    def warn_of_unseen_changes(self) -> None:
        settings = self._task.settings
        ours = (f"{settings.artifacts}/", settings.board, ".goalmake/", "goalmake.yaml", "dodo.py")
        unseen = [path for path in self._repository.uncommitted() if not path.startswith(ours)]
        if unseen:
            listed = ", ".join(unseen[:3]) + f" and {len(unseen) - 3} more" * (len(unseen) > 3)
            self._task.display.warn(f"The task will not see your uncommitted changes to {listed}.")

    def _refuse_taken_branch(self) -> None:
        name = self._state.branch
        parts = name.split("/")
        clashes = [
            *("/".join(parts[:end]) for end in range(1, len(parts) + 1)),
            *self._repository.refs(f"{self._ref}/"),
        ]
        for other in (clash.removeprefix("refs/heads/") for clash in clashes):
            if self._repository.identify(f"refs/heads/{other}"):
                remedy = "Use another slug, rename that branch, or set branch_prefix in goalmake.yaml."
                raise Refused(
                    f"the task needs the branch {name}, and there is already a branch {other}.", remedy=remedy
                )

    def refuse_if_checked_out(self) -> None:
        """Moving a branch that a person has checked out would change their checkout."""
        common_dir, attached = self._repository.common_dir, f"ref: {self._ref}"
        main = (common_dir, common_dir.parent, (common_dir / "HEAD").read_text(errors="replace").strip())
        for metadata, path, head in (main, *worktrees(self._repository)):
            if head == attached and path.parts[-2:] == (self._state.slug, WORK):
                files.remove(metadata)  # Ours, from before it was deleted or the repository was moved.
            elif head == attached:
                remedy = "Switch that checkout to another branch, then run the same command again."
                raise Refused(f"has {self._state.branch} checked out.", place=path, remedy=remedy)

    def _adopt(self, tip: str, subject: str) -> None:
        state, repository = self._state, self._repository
        if not repository.is_ancestor(state.head, tip):
            repository.set_refs({self._fresh_ref("replaced"): state.head})
        fork = repository.git.ask("merge-base", "--end-of-options", tip, state.base_ref)
        if (
            fork
            and fork != state.base
            and repository.is_ancestor(state.base, fork)
            and not repository.is_ancestor(state.head, fork)
        ):
            state.base = fork  # It was rebased, or the base was merged into it.
        self.move_head(tip)
        state.pinned, state.leftover = True, None
        reason = "A person's change; it is judged, but never guarded or reverted."
        state.history.append(
            Entry(state.next_attempt, state.iterations_used, Outcome.MANUAL, None, subject, tip, reason)
        )
        self._task.save()
        self._task.tell(f"Took up a change made by hand, as {tip[:10]}.")

    def _interrupted(self, flight: Flight, forget_idle: bool) -> Entry | None:
        state, repository = self._state, self._repository
        found = self._found_in(flight.slot, flight.parent)
        commit = flight.commit
        if found and found not in (repository.tree_of(flight.parent), repository.tree_of(self.resting)):
            commit = repository.commit(found, flight.parent, f"Attempt {flight.attempt}, interrupted", sign=False)
        if commit:
            repository.set_refs({self.attempt_ref(flight.attempt): commit})
        elif forget_idle:
            return None
        reason = f"Its edits are saved as {self.attempt_ref(flight.attempt)}" if commit else "It had changed nothing."
        return Entry(
            flight.attempt,
            state.iterations_used + 1,
            Outcome.INTERRUPTED,
            commit=commit,
            reason=reason,
            stage=flight.stage,
            round=flight.round,
            item=flight.item,
            usage=flight.usage,
        )

    def _found_in(self, slot: str, parent: str | None = None) -> str | None:
        """The tree of what is in a checkout, if it is there and holds no secret."""
        space = self._task.workshop.space(slot)
        if not space.checkout.exists:
            return None
        try:
            if slot != WORK and space.checkout.status().commit != parent:
                return None  # Its agent had not started.
            return space.harvest(parent or self._state.head, self._state.branch if slot == WORK else None)
        except Leaked as leak:
            files.replace(self._task.layout.logs / f"{slot}-{time.time_ns()}.masked.patch", leak.patch)
            return None

    def _rescue(self, tree: str) -> None:
        ref = self._fresh_ref("rescued")
        self._repository.set_refs({ref: self._repository.commit(tree, self._state.head, "Rescued edits", sign=False)})
        self._task.tell(f"The worktree held edits that belong to no attempt. They are saved as {ref}")

    def _fresh_ref(self, kind: str) -> str:
        return f"{self._task.layout.refs}/{kind}/{time.time_ns()}"

    def _clear_leftovers(self) -> None:
        """The last runner died: end its processes and containers, then remove the locks that they held."""
        workshop, common_dir = self._task.workshop, self._repository.common_dir
        if ended := workshop.unprepared_sandbox.end_leftovers():
            self._task.tell(f"Ended {wording.count(ended, 'leftover')} of the last run.")
        for slot in workshop.slots():
            workshop.space(slot).checkout.clear_locks()
        for lock in (common_dir / f"{self._ref}.lock", *(common_dir / self._task.layout.refs).rglob("*.lock")):
            with suppress(FileNotFoundError, NotADirectoryError):
                lock.unlink()
