"""The git remote that a task is published to, and its forge if it has one."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from goalmake.engine import wording
from goalmake.engine.task import Task
from goalmake.errors import Refused
from goalmake.forge.settings import read_settings
from goalmake.output import trim

if TYPE_CHECKING:
    from goalmake.forge.base import Forge

_SECONDS = 600


class Remote:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._repository = task.repository
        self._settings = read_settings(task.settings.forge)
        self.name = self._settings.remote
        self.url = task.repository.config.get(f"remote.{self.name}.url")
        if self.url is None and self.name != "origin":
            remedy = "Name one that `git remote` lists."
            raise Refused(f'there is no remote "{self.name}".', place="goalmake.yaml: forge.remote", remedy=remedy)

    @cached_property
    def forge(self) -> "Forge | None":
        from goalmake.forge.connect import connect

        forge = connect(self._settings, self.url, os.environ) if self.url else None
        if forge:
            self._task.workshop.masker.add([forge.token])
        return forge

    def check(self) -> None:
        if self.forge:
            self.forge.check_login()
        if self.url:
            self.tip("HEAD")

    def tip(self, ref: str) -> str | None:
        rows = (line.split("\t") for line in self.git("ls-remote", self.name, ref).splitlines())
        return next((commit for commit, name in rows if name == ref), None)

    def fetch(self, *refspecs: str) -> None:
        self.git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", self.name, *refspecs)

    def push(self, *arguments: str) -> None:
        self.git("push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", self.name, *arguments)

    def push_branch(self) -> None:
        """Push the task's branch alone. It is forced only over what this task itself pushed last."""
        state, ref = self._task.state, f"refs/heads/{self._task.state.branch}"
        theirs = self.tip(ref)
        if theirs != state.head:
            ahead = theirs is None or self._repository.is_ancestor(theirs, state.head)
            if not ahead and theirs != state.shared.get("pushed"):
                worktree = self._task.layout.shown(self._task.layout.run / "work")
                pull = f"git -C {worktree} pull --no-rebase {self.name} {state.branch}"
                remedy = f"Take them in with `{pull}`, then run the same command again."
                raise Refused(
                    f"{state.branch} has commits there that are not this task's.", place=self.name, remedy=remedy
                )
            if b"filter=lfs" in (self._repository.files(state.head).read(".gitattributes") or b""):
                self.git("lfs", "push", self.name, state.head)  # Its hook would do this, but no hook runs.
            self.push(*(() if ahead else (f"--force-with-lease={ref}:{theirs}",)), f"{state.head}:{ref}")
        state.shared["pushed"] = state.head
        self._task.save()

    def base_branch(self) -> str:
        """The branch that the task started from if the remote has it, or else the default one."""
        assert self.forge
        name = self._task.state.base_ref.removeprefix("refs/heads/").removeprefix(f"{self.name}/")
        return name if self.tip(f"refs/heads/{name}") else self.forge.default_branch()

    def drift(self, base: str) -> str:
        """How the remote's base differs from the one that the work was checked on; empty if it does not."""
        state, repository = self._task.state, self._repository
        tip = self.tip(f"refs/heads/{base}")
        if tip is None or tip == state.base:
            return ""
        self.fetch(f"+refs/heads/{base}:{self._task.layout.refs}/base")
        if unpushed := int(repository.git("rev-list", "--count", f"{tip}..{state.base}")):
            return (
                f"It also carries {wording.count(unpushed, 'commit')} of yours that {self.name}/{base} does not have."
            )
        fits = repository.replay(state.base, state.head, tip) is not None
        how = "It still merges, but was not checked with those changes." if fits else "It now conflicts."
        remedy = f"Merge {self.name}/{base} into {state.branch}, and run the task again to check that."
        return f"{base} has moved since the task began. {how} {remedy}"

    def git(self, *argv: str) -> str:
        done = self._repository.git.attempt(*argv, env=self.forge.git_env() if self.forge else None, timeout=_SECONDS)
        if done.returncode:
            detail = self._task.workshop.masker.mask(trim(done.stderr.decode(errors="replace"), lines=10))
            remedy = f"The work is safe on {self._task.state.branch}. Mend that, then run the same command again."
            raise Refused(f"git {argv[0]} was refused.", place=self.name, detail=detail, remedy=remedy)
        return done.stdout.decode(errors="replace")
