"""The connection to a Docker or Podman engine. This is the only module that imports the docker SDK."""

import contextlib
import io
import os
import socket
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from goalmake.errors import Refused
from goalmake.model import Stream
from goalmake.output import trim

_USUAL_SOCKET = Path("/var/run/docker.sock")
_HEADER = struct.Struct(">BxxxL")  # Each frame starts with its stream's number and its length.
_ANSWER_SECONDS = 120
_BUILD_SECONDS = 1800
_NO_ENGINE = (
    "Start Docker or Podman's socket, check that you may use it, or point DOCKER_HOST at it.\n"
    "To do without an engine, give sandbox=bubblewrap (Linux) or sandbox=none (no isolation)."
)


class Channel:
    """A connection to a process in a container: its stdin one way, its stdout and stderr the other."""

    def __init__(self, attached: Any) -> None:
        self._attached = attached
        self._socket: socket.socket = getattr(attached, "_sock", attached)  # The SDK's own wrapper only reads.
        self._buffer = bytearray()

    def nudge(self) -> None:
        """Send an empty line. If the process is gone, the next `read` says so."""
        with contextlib.suppress(OSError):
            self._socket.sendall(b"\n")

    def read(self, timeout: float) -> list[tuple[Stream, bytes]] | None:
        """The frames that came within the time, or None at the end."""
        self._socket.settimeout(max(timeout, 0.001))
        try:
            data = self._socket.recv(1 << 18)
        except TimeoutError:
            return []
        except OSError:
            return None
        self._buffer += data
        frames: list[tuple[Stream, bytes]] = []
        while len(self._buffer) >= _HEADER.size:
            number, length = _HEADER.unpack_from(self._buffer)
            if len(self._buffer) < (end := _HEADER.size + length):
                break
            frames.append(("stdout" if number == 1 else "stderr", bytes(self._buffer[_HEADER.size : end])))
            del self._buffer[:end]
        return frames if data else None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._attached._response.close()
        self._socket.close()


class Engine:
    def __init__(self) -> None:
        import docker

        with self.asking("no container engine answers", _NO_ENGINE):
            address = other_socket(docker.ContextAPI.kwargs_from_context().get("base_url"))
            environment = {**os.environ, "DOCKER_HOST": address} if address else None
            self.api: Any = docker.from_env(timeout=_ANSWER_SECONDS, environment=environment).api
            self.info: dict[str, Any] = self.api.info()

    @staticmethod
    @contextlib.contextmanager
    def asking(problem: str, remedy: str) -> Iterator[None]:
        """Turn the SDK's failures into a refusal that quotes the engine."""
        from docker.credentials.errors import StoreError
        from docker.errors import DockerException
        from urllib3.exceptions import HTTPError

        try:
            yield
        except (DockerException, StoreError, HTTPError, OSError) as error:
            detail = trim(str(getattr(error, "explanation", None) or error))
            raise Refused(f"{problem}.", place="docker", detail=detail, remedy=remedy) from None

    def has(self, feature: str) -> bool:
        """Whether the engine is "rootless", remaps users ("userns") or uses "selinux"."""
        if feature == "rootless" and self.info.get("Rootless"):  # Older versions of Podman say it only there.
            return True
        return any(f"name={feature}" in option for option in self.info.get("SecurityOptions") or ())

    def can_limit(self, resource: Literal["Memory", "Swap", "Pids"]) -> bool:
        """A rootless Podman on cgroup v1 claims that it can, and then ignores the limit."""
        powerless = self.has("rootless") and self.info.get("CgroupVersion") == "1"
        return bool(self.info.get(f"{resource}Limit")) and not powerless

    def image(self, name: str) -> dict[str, Any] | None:
        from docker.errors import NotFound

        with self.asking(f'the image "{name}" cannot be looked up', "Check its name, and that the engine runs."):
            with contextlib.suppress(NotFound):
                return dict(self.api.inspect_image(name))
            return None

    def pull(self, name: str) -> None:
        remedy = f"Check its name in goalmake.yaml, or fetch it yourself: docker pull {name}"
        with self.asking(f'the image "{name}" could not be pulled', remedy):
            for event in self.api.pull(name, stream=True, decode=True):
                if "error" in event:
                    raise OSError(event["error"])

    def build(self, context: bytes, tag: str, arguments: Mapping[str, str], network: str | None) -> None:
        remedy = "Check sandbox.base and the network, or set sandbox.image to an image that has your agent's CLI."
        with self.asking("the sandbox's image could not be built", remedy):
            log = ""
            for event in self.api.build(
                fileobj=io.BytesIO(context),
                custom_context=True,
                tag=tag,
                buildargs=dict(arguments),
                network_mode=network,
                rm=True,
                forcerm=True,
                decode=True,
                timeout=_BUILD_SECONDS,
            ):
                log = (log + event.get("stream", ""))[-10_000:]
                if "error" in event:
                    raise OSError(log.replace("\x1b[91m", "").replace("\x1b[0m", "") + event["error"])

    def remove(self, container: str) -> None:
        """Return once the container is gone. The engine may be removing it already."""
        from docker.errors import APIError, NotFound

        remedy = f"Check that the engine runs, then: docker rm --force {container[:12]}"
        with self.asking("a container could not be removed", remedy), contextlib.suppress(NotFound):
            try:
                self.api.remove_container(container, force=True, v=True)
            except APIError as error:
                if error.status_code != 409:
                    raise
                self.api.wait(container, timeout=_ANSWER_SECONDS, condition="removed")


def other_socket(context_address: str | None) -> str | None:
    """A rootless or Podman socket, if the user has chosen no engine and Docker's usual socket is missing."""
    chosen = os.environ.get("DOCKER_HOST") or (context_address and not context_address.endswith(str(_USUAL_SOCKET)))
    if chosen or _USUAL_SOCKET.exists():
        return None
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    sockets = (f"{runtime}/docker.sock", f"{runtime}/podman/podman.sock", "/run/podman/podman.sock")
    return next((f"unix://{path}" for path in sockets if os.access(path, os.W_OK)), None)
