"""Which of this machine's files bubblewrap shows: the system and the toolchains, without their credentials."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from goalmake.sandboxes import environment

SYSTEM = tuple(
    Path("/", name)
    for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "sys", "snap", "nix/store", "gnu/store")
)
# Version managers look under HOME unless a variable says otherwise, and the sandbox has another HOME.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "FNM_DIR": ".local/share/fnm",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}
_NAMED = ("ASDF_DIR", "GOROOT", "JAVA_HOME", "ANDROID_HOME", "DOTNET_ROOT", "CUDA_HOME", "UV_PYTHON_INSTALL_DIR")
_IN_HOME = (".tool-versions", ".local/share/uv/python", ".local/share/cursor-agent/versions")
_WHOLE_IF = ("pyvenv.cfg", "conda-meta", "go.env", "release")  # A virtualenv, a conda prefix, Go and a JDK.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share")
_CREDENTIALS = (".netrc", ".env", "auth.json", "credentials", "credentials.toml")
_SYSTEM_CREDENTIALS = ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private")  # Root can read them.
# These name package mirrors, which setup needs, so they are hidden only if they also hold a login.
_CONFIGS = (".npmrc", "npmrc", "pip.conf", ".condarc", "gitconfig", "environment")
_CONFIGS_BELOW = ("etc/npmrc", "versions/node/*/etc/npmrc", "installs/node*/*/etc/npmrc", "versions/*/pip.conf")
_LOGIN = re.compile(rb"_auth|password|token|secret|_key|extraheader|://[^/\s]*@|/t/", re.IGNORECASE)
_MOST_LINKS = 40


def variables() -> dict[str, str]:
    """Tell each version manager where its toolchains are."""
    home = Path.home()
    found = {name: os.environ.get(name) or str(home / folder) for name, folder in _MANAGERS.items()}
    if any(home.glob(".local/lib/python*")):
        found["PYTHONUSERBASE"] = str(home / ".local")
    return {name: folder for name, folder in found.items() if os.access(folder, os.X_OK)}


def visible(root: Path, private: Iterable[Path]) -> list[Path]:
    """The paths to show, none inside another. Nothing in `private` is among them, and no folder above the home."""
    home = Path.home()
    wanted = [*SYSTEM, Path("/etc/resolv.conf"), *(home / name for name in _IN_HOME)]
    wanted += [Path(os.environ.get(name) or home / folder) for name, folder in _MANAGERS.items()]
    wanted += map(Path, environment.inherited((*_NAMED, *environment.CERTIFICATES)).values())
    wanted += [Path(entry) for name in environment.SEARCH_PATHS for entry in environment.host_entries(name, root)]
    seen = {Path("/usr/bin"), Path("/usr/sbin"), Path("/bin"), Path("/sbin")}
    for entry in environment.host_entries("PATH", root):
        wanted += _with_dependencies(Path(os.path.normpath(entry)), seen)
    closed = [_real(path) for path in private]
    shown: list[Path] = []
    existing = {path for path in wanted if path.is_absolute() and os.access(path, os.R_OK)}
    for path in sorted(existing | set(map(_real, existing)), key=lambda path: path.parts):
        real = _real(path)
        too_much = _real(home).is_relative_to(real) and path not in SYSTEM
        if not too_much and not any(map(real.is_relative_to, closed)) and not any(map(path.is_relative_to, shown)):
            shown.append(path)
    return shown


def credentials(root: Path, shown: list[Path]) -> list[Path]:
    """The readable files and folders among `shown` in which tools keep passwords."""
    found = [Path("/etc", name) for name in _SYSTEM_CREDENTIALS]
    prefixes = (_real(Path(entry)).parent for entry in environment.host_entries("PATH", root))
    for folder in {*shown, *(prefix for prefix in prefixes if any(map(prefix.is_relative_to, shown)))}:
        found += [folder / name for name in (*_CREDENTIALS, *_CONFIGS)]
        found += [path for pattern in _CONFIGS_BELOW for path in folder.glob(pattern)]
    readable = [path for path in found if os.access(path, os.R_OK) and not path.is_symlink()]
    return [path for path in readable if path.name not in _CONFIGS or _holds_a_login(path)]


def _holds_a_login(path: Path) -> bool:
    return path.is_file() and bool(_LOGIN.search(path.read_bytes()))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _with_dependencies(programs: Path, seen: set[Path]) -> Iterator[Path]:
    """A folder of programs, the installation that it is part of, and wherever its links lead."""
    if programs in seen or not programs.is_absolute():
        return
    seen.add(programs)
    yield programs
    yield from _installation(programs)
    for target in _link_targets(programs):
        yield target
        if "node_modules" in target.parts:
            yield Path(*target.parts[: target.parts.index("node_modules") + 1])
        elif target.parent.name == "bin":
            yield from _with_dependencies(target.parent, seen)


def _installation(programs: Path) -> list[Path]:
    """Only known parts of it are taken, because folders such as ~/.cargo keep a login beside `bin`."""
    prefix = programs.parent
    if programs.name != "bin" or prefix == Path.home():
        return []
    if prefix == Path.home() / ".local":
        return [prefix / "lib"]
    if any(os.access(prefix / name, os.R_OK) for name in _WHOLE_IF):
        return [prefix]
    return [prefix / name for name in _BESIDE_BIN]


def _link_targets(folder: Path) -> Iterator[Path]:
    """Each step on the way from the folder's links to their programs."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for link in [Path(entry) for entry in entries if entry.is_symlink()]:
            for _ in range(_MOST_LINKS if os.path.isfile(link) else 0):  # noqa: PTH113
                link = Path(os.path.normpath(_real(link.parent) / link.readlink()))
                yield link
                if not link.is_symlink():
                    break
