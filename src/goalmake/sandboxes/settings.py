"""The `sandbox:` setting."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from goalmake.documents import Node

KINDS = ("docker", "bubblewrap", "none")
_KEYS = ("kind", "image", "base", "limits", "mounts", "env", "network")
_SIZE = re.compile(r"(\d{1,12}(?:\.\d+)?) ?([mgt])(?:i?b?)")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ENGINE_NAME = re.compile(r"[A-Za-z0-9\[][\w.:/@\[\]-]*", re.ASCII)
_LEAST_MEMORY = 16 << 20


@dataclass(frozen=True)
class Limits:
    """What one session may use. None leaves the choice to the sandbox."""

    memory: int | None = None  # Bytes.
    processes: int | None = None
    cpus: float | None = None


@dataclass(frozen=True)
class Mount:
    """A file or folder of this machine, and where commands see it."""

    source: Path
    target: Path
    writable: bool = False


@dataclass(frozen=True)
class SandboxSettings:
    kind: str = "docker"
    image: str | None = None
    base: str | None = None
    limits: Limits = Limits()
    mounts: tuple[Mount, ...] = ()
    env: Mapping[str, str | None] = field(default_factory=dict)  # None hands on this machine's value.
    network: str | None = None

    @property
    def installs_agents(self) -> bool:
        """Whether the sandbox adds the CLIs that have an account to its image."""
        return self.kind == "docker" and not self.image

    def variables(self) -> dict[str, str]:
        """The declared variables that have a value."""
        values = {name: os.environ.get(name) if value is None else value for name, value in self.env.items()}
        return {name: value for name, value in values.items() if value is not None}


def read_settings(node: Node, root: Path) -> SandboxSettings:
    """Read a word or a mapping. Relative mounts start at `root`."""
    if isinstance(node.value, str):
        return SandboxSettings(node.choice(KINDS))
    given = {key: value for key, value in node.mapping(_KEYS).items() if value.value is not None}
    if "image" in given and "base" in given:
        remedy = "Keep image to use an image as it is, or base to have the agent CLIs added to it."
        raise node.refuse("has both image and base.", remedy)
    absent = Node(None, node.place)
    network = _engine_name(given.get("network"), "host, or a Docker network's name")
    return SandboxSettings(
        kind=given["kind"].choice(KINDS) if "kind" in given else "docker",
        image=_engine_name(given.get("image"), "an image, such as python:3.12"),
        base=_engine_name(given.get("base"), "an image, such as python:3.12"),
        limits=_limits(given.get("limits", absent)),
        mounts=tuple(_mount(item, root) for item in given.get("mounts", absent).items()),
        env={name: value for item in given.get("env", absent).items() for name, value in _variables(item).items()},
        network=None if network == "none" else network,
    )


def _engine_name(node: Node | None, expected: str) -> str | None:
    if node and not _ENGINE_NAME.fullmatch(node.text()):
        raise node.refuse(f'cannot be "{node.text()}".', f"Give {expected}.")
    return node.text() if node else None


def _limits(node: Node) -> Limits:
    given = node.mapping(("memory", "processes", "cpus"))
    return Limits(
        memory=_size(given["memory"]) if "memory" in given else None,
        processes=given["processes"].whole(least=16) if "processes" in given else None,
        cpus=given["cpus"].number(least=0.01) if "cpus" in given else None,
    )


def _size(node: Node) -> int:
    match = _SIZE.fullmatch(node.text().strip().lower())
    size = int(float(match[1]) * 1024 ** (2 + "mgt".index(match[2]))) if match else 0
    if size < _LEAST_MEMORY:
        raise node.refuse(f'cannot be "{node.text()}".', "Give a size such as 512m or 4g, and at least 16m.")
    return size


def _mount(node: Node, root: Path) -> Mount:
    remedy = "Write SOURCE, SOURCE:TARGET or SOURCE:TARGET:rw, or a mapping with source, target and writable."
    if isinstance(node.value, dict):
        given = node.mapping(("source", "target", "writable"))
        paths = [given[key].text() if key in given else "" for key in ("source", "target")]
        writable = "writable" in given and given["writable"].flag()
    else:
        paths = node.text().split(":")
        writable = len(paths) > 1 and paths[-1] in ("ro", "rw") and paths.pop() == "rw"
    if len(paths) > 2 or not paths[0] or "\0" in "".join(paths):
        raise node.refuse("is not a mount.", remedy)
    source = Path(os.path.normpath(root / os.path.expanduser(paths[0])))  # noqa: PTH111 (Path raises on ~unknown)
    target = Path(os.path.normpath(paths[1])) if paths[1:] and paths[1] else source
    if not target.is_absolute() or target == target.parent:
        raise node.refuse(f'cannot have the target "{target}".', "Give an absolute path other than /.")
    return Mount(source, target, writable)


def _variables(node: Node) -> dict[str, str | None]:
    """NAME, NAME=value, or a mapping in which a name with no value is handed on."""
    if isinstance(node.value, dict):
        found = {name: None if value.value is None else value.text() for name, value in node.value.items()}
    else:
        name, equals, value = node.text().partition("=")
        found = {name: value if equals else None}
    for name, text in found.items():
        if not _VARIABLE.fullmatch(name) or "\0" in (text or ""):
            raise node.refuse(f'cannot set "{name}".', "Use letters, digits and underscores, and text as the value.")
    return found
