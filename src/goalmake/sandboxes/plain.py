"""The `none` sandbox: plain processes. It guards against mistakes, and against nothing else."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from goalmake import files, process
from goalmake.errors import Refused
from goalmake.model import Command, Deadline, Exit, Finding
from goalmake.output import Output
from goalmake.sandboxes import environment, scratch
from goalmake.sandboxes.base import Host, Place, Session
from goalmake.sandboxes.settings import SandboxSettings

# The CLIs find their logins through these, and through the session bus where they use a keyring.
_HOME = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
_KEYRING = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_INSTALLER = re.compile(r"(python|pypy|pip)[\d.]*|activate")


class Plain:
    isolated = False

    def __init__(self, settings: SandboxSettings, host: Host) -> None:
        self._settings = settings
        self._host = host

    def prepare(self) -> None:
        """Plain processes need nothing."""

    def available(self, binaries: Collection[str], image: str | None = None) -> set[str]:
        root = self._host.root
        path = self._settings.variables().get("PATH") or os.pathsep.join(environment.host_entries("PATH", root))
        return {binary for binary in binaries if shutil.which(root / binary if "/" in binary else binary, path=path)}

    def open(self, place: Place) -> Session:
        return _PlainSession(self._settings, self._host, place)

    def end_leftovers(self) -> int:
        count = process.end_leftovers(self._host.owner)
        scratch.remove_all(scratch.temporary_root(), self._host.owner)
        return count

    def diagnose(self) -> list[Finding]:
        text = "none: agents and checks run as you, with your files and network"
        return [Finding("sandbox", "note", text, "Set sandbox to docker or bubblewrap in goalmake.yaml.")]


class _PlainSession:
    def __init__(self, settings: SandboxSettings, host: Host, place: Place) -> None:
        self._place = place
        self._owner = host.owner
        self._temporary = scratch.create(scratch.temporary_root(), host.owner)
        env = environment.host_toolchain(host.root, place, scratch.listable) | environment.network_variables()
        env |= environment.inherited(_HOME) | {"TMPDIR": str(self._temporary)}
        if place.role != "checks":
            env["PIP_REQUIRE_VIRTUALENV"] = "true"
        if place.role == "agent":
            env |= environment.inherited(_KEYRING)
        if place.role == "setup":
            env |= environment.private_prefixes(scratch.listable(place.home))
            programs = [entry for entry in env["PATH"].split(os.pathsep) if not self._is_foreign(Path(entry))]
            env["PATH"] = os.pathsep.join(programs)
        self._env = env | settings.variables()

    def run(self, command: Command, deadline: Deadline, output: Output) -> Exit:
        if self._place.role == "setup":
            self._refuse_foreign_installers(command)
        command = replace(command, env={**self._env, **command.env})
        return process.run(command, cwd=self._place.checkout, deadline=deadline, output=output, owner=self._owner)

    def forget(self) -> None:
        scratch.empty(self._temporary)

    def close(self) -> None:
        files.remove(self._temporary)

    def _is_foreign(self, programs: Path) -> bool:
        """Whether this is the bin folder of a virtualenv other than the place's own."""
        if not programs.is_absolute() or not os.path.isfile(programs.parent / "pyvenv.cfg"):  # noqa: PTH113
            return False
        own = (self._place.checkout, self._place.home)
        return not any(programs.resolve().is_relative_to(folder.resolve()) for folder in own)

    def _refuse_foreign_installers(self, command: Command) -> None:
        words = list(_words(command))
        for index, word in enumerate(words):
            program = Path(os.path.expanduser(word.rpartition("=")[2]))  # noqa: PTH111
            makes_a_venv = words[index + 1 : index + 3] in (["-m", "venv"], ["-m", "virtualenv"])
            if _INSTALLER.fullmatch(program.name) and not makes_a_venv and self._is_foreign(program.parent):
                raise Refused(
                    f"names {program}, so it would change an environment of yours.",
                    place="setup",
                    remedy="Install into the checkout: python3 -m venv .venv && .venv/bin/pip install -e .",
                )


def _words(command: Command) -> Iterator[str]:
    for argument in command.argv:
        yield argument
        lexer = shlex.shlex(argument, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            yield from [word for word in lexer if word != argument]
        except ValueError:
            continue
