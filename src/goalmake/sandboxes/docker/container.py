"""One container, and the commands that run in it."""

import contextlib
import os
import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goalmake.errors import Refused
from goalmake.model import Command, Deadline
from goalmake.output import Output, trim
from goalmake.sandboxes.docker.engine import Channel, Engine
from goalmake.sandboxes.settings import Limits, Mount

OWNER_LABEL = "goalmake.owner"
_DEFAULT_MEMORY = 8 << 30
_DEFAULT_PROCESSES = 4096
_POLL = 0.05
_GRACE = 1.0
_ANSWER_SECONDS = 60
_READY = "ready\n"
_CONTINUE = "Check that the engine runs. The same command then continues."

# The main process answers each line of its stdin, which only the runner holds. When the runner dies it ends, and the
# engine removes the container. It runs as another user, so that no command can signal it or read that stream.
_KEEPER = "while read -r _; do echo ready; done"

# Nothing is printed before the first line arrives, because the SDK loses output that comes with the HTTP headers.
# The shell's own stderr is closed, or it would add "Killed" to the output. `kill -1` reaches all of this user's
# processes in the container, whatever they did to detach.
_SUPERVISOR = """
read -r _ && {prelude} && exec 4<"$1" && echo ready && read -r _ || exit
shift
trap : HUP INT TERM
exec 3>&2 2>/dev/null <&4 4<&-
(exec "$@" 2>&3 3>&-)
code=$?
kill -9 -1
exit $code
"""
_SWEEP = """sweep() {{
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    [ -e "$entry" ] || [ -h "$entry" ] || continue
    case $entry in
      {mounted}) ;;
      {above}) sweep "$entry" || return ;;
      *) command -p rm -rf "$entry" || return ;;
    esac
  done
}} && sweep /tmp && sweep /dev/shm"""


class NotStarted(Refused):
    """The command did not begin, so it is safe to try it in another container."""


@dataclass(frozen=True)
class Spec:
    image: str
    owner: str
    user: tuple[int, int]
    network: str | None  # None is the engine's default network.
    limits: Limits
    workdir: Path


class Container:
    def __init__(self, engine: Engine, spec: Spec, mounts: list[Mount]) -> None:
        self._engine = engine
        self._spec = spec
        self._mounts = mounts
        self._id = ""
        self._keeper: Channel | None = None
        self._sources: dict[Path, int] = {}  # Held open, or a new folder could get a deleted one's inode number.
        remedy = "Check the sandbox's image, mounts and network in goalmake.yaml. The engine must share your files."
        try:
            with engine.asking("the container could not be started", remedy):
                for source in {mount.source for mount in mounts if mount.source.is_dir() or mount.source.is_file()}:
                    self._sources[source] = os.open(source, os.O_RDONLY)
                self._id = self._create()
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                self._keeper = Channel(engine.api.attach_socket(self._id, streams))
                engine.api.start(self._id)
            if (answer := _answer(self._keeper)) != _READY:
                remedy = "Use an image for this machine's processor that has /bin/sh."
                raise Refused("the container ended at once.", place="docker", detail=trim(answer), remedy=remedy)
        except BaseException:
            self.remove()
            raise

    def shows(self, mounts: list[Mount]) -> bool:
        """Whether these are its mounts. A mount does not follow when its source is deleted and made again."""
        return mounts == self._mounts and all(
            source.exists() and os.path.samestat(source.stat(), os.fstat(held))
            for source, held in self._sources.items()
        )

    def run(self, command: Command, deadline: Deadline, output: Output, *, sweep: bool) -> int | None:
        """The exit code, or None at the deadline. With `sweep`, temporary files are deleted first."""
        script = _SUPERVISOR.format(prelude=self._sweep() if sweep else ":")
        argv = ["/bin/sh", "-c", script, "sh", str(command.stdin or os.devnull), *command.argv]
        try:
            identity, channel = self._exec(argv, dict(command.env))
        except Refused as error:
            raise NotStarted(error.problem, place=error.place, detail=error.detail, remedy=error.remedy) from None
        with contextlib.closing(channel):
            if (answer := _answer(channel)) != _READY:
                raise NotStarted("the command could not be started.", place="docker", detail=answer, remedy=_CONTINUE)
            channel.nudge()
            if _follow(channel, deadline, output):
                return self._exit_code(identity)
            with contextlib.suppress(Refused):
                _, terminating = self._exec(["/bin/sh", "-c", "kill -15 -1"], {})
                with contextlib.closing(terminating):
                    _follow(channel, Deadline(_GRACE), output)
            return None

    def remove(self) -> None:
        """If the engine does not answer, the closed stdin still ends the container."""
        try:
            with contextlib.suppress(Refused):
                if self._id:
                    self._engine.remove(self._id)
        finally:
            if self._keeper:
                self._keeper.close()
            for held in self._sources.values():
                os.close(held)

    def _create(self) -> str:
        engine, spec = self._engine, self._spec
        binds = [
            {"Type": "bind", "Source": str(mount.source), "Target": str(mount.target), "ReadOnly": not mount.writable}
            for mount in self._mounts
        ]
        settings = engine.api.create_host_config(
            auto_remove=True,
            init=True,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", *(["label=disable"] if engine.has("selinux") else [])],
            userns_mode="host" if engine.has("userns") else None,
            network_mode=spec.network,
            mounts=binds,
            tmpfs={"/tmp": "rw,exec,nosuid,nodev,mode=1777"},
            shm_size="1g",
            log_config={"type": "none"},
            **self._limits(),
        )
        created = engine.api.create_container(
            spec.image,
            entrypoint=["/bin/sh", "-c", _KEEPER],
            user="65533:65533" if spec.user[0] == 65534 else "65534:65534",
            working_dir="/",
            stdin_open=True,
            labels={OWNER_LABEL: spec.owner},
            healthcheck={"test": ["NONE"]},
            host_config=settings,
            use_config_proxy=False,
        )
        return str(created["Id"])

    def _limits(self) -> dict[str, Any]:
        """A rootless engine may be unable to limit anything, and then gets no default limits."""
        limits, engine = self._spec.limits, self._engine
        memory = limits.memory or (_DEFAULT_MEMORY if engine.can_limit("Memory") else None)
        return {
            "mem_limit": memory,
            "memswap_limit": memory if engine.can_limit("Swap") else None,
            "pids_limit": limits.processes or (_DEFAULT_PROCESSES if engine.can_limit("Pids") else None),
            "nano_cpus": int(min(limits.cpus, engine.info["NCPU"]) * 1e9) if limits.cpus else None,
        }

    def _exec(self, argv: list[str], env: dict[str, str]) -> tuple[str, Channel]:
        """An exec's variables are in no container's configuration, so `docker inspect` shows no secret."""
        api, user = self._engine.api, "{}:{}".format(*self._spec.user)
        with self._engine.asking("the command could not be started", _CONTINUE):
            made = api.exec_create(
                self._id, argv, stdin=True, user=user, environment=env, workdir=str(self._spec.workdir)
            )
            return made["Id"], Channel(api.exec_start(made["Id"], socket=True))

    def _exit_code(self, identity: str) -> int:
        assert self._keeper
        if _answer(self._keeper) == _READY:
            patience = Deadline(_ANSWER_SECONDS)
            with self._engine.asking("the command's result was lost", _CONTINUE):
                while (state := self._engine.api.exec_inspect(identity))["Running"] and not patience.passed:
                    time.sleep(_POLL)  # An engine may close the stream before it has noted the exit.
            if not state["Running"]:
                return int(state["ExitCode"])
        raise Refused("the container died while a command was running.", place="docker", remedy=_CONTINUE)

    def _sweep(self) -> str:
        """A script that empties /tmp, except for the checkouts and the like that are mounted below it."""
        mounted = [mount.target for mount in self._mounts if mount.target.is_relative_to("/tmp")]
        above = {parent for target in mounted for parent in target.parents}
        return _SWEEP.format(mounted=_any_of(mounted), above=_any_of(sorted(above)))


def _any_of(paths: list[Path]) -> str:
    return "|".join(shlex.quote(str(path)) for path in paths) or "''"


def _answer(channel: Channel) -> str:
    """Send a line, and return what comes back until it is the word for ready, the end or too late."""
    channel.nudge()
    patience, answer = Deadline(_ANSWER_SECONDS), b""
    while not patience.passed and (frames := channel.read(patience.left())) is not None:
        answer += b"".join(data for _, data in frames)
        if answer.endswith(_READY.encode()):
            return _READY
    return answer.decode(errors="replace")


def _follow(channel: Channel, deadline: Deadline, output: Output) -> bool:
    """Pass output on to its end. False if the deadline came first."""
    while not deadline.passed:
        frames = channel.read(min(_POLL, deadline.left()))
        if frames is None:
            return True
        for stream, data in frames:
            output.feed(stream, data)
    return False
