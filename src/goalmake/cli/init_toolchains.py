"""How a repository is installed and tested, going by its files.

Every command must also work in a sandbox: `setup` alone has network, and checks cannot write what it installed.
"""

import fnmatch
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from goalmake import files
from goalmake.errors import Refused
from goalmake.judge import manifests

_PYTHON_MARKS = ("pyproject.toml", "setup.py", "requirements*.txt", "test_*.py", "*/test_*.py", "*_test.py")
_FOR_TESTS = ("test", "tests", "testing", "dev")  # The usual names of extras and groups.
_REQUIREMENTS = re.compile(r"(requirements([-_/](base|dev|tests?|testing))?|(dev|tests?)[-_]requirements)\.txt")
_PYTHON_TOOLS = ("pytest", "ruff")  # The user's own copies are out of a checkout's reach.
_PIP = ".venv/bin/pip install -q"
_PYTHON, _NODE, _OLDEST_GO = (3, 13), 24, (1, 22)


@dataclass(frozen=True)
class Toolchain:
    name: str
    verify: str | None = None
    setup: tuple[str, ...] = ()
    cache: tuple[str, ...] = ()
    base: str | None = None
    program: str = ""  # What this machine needs, where no image provides it.
    example: str = 'goal="..." criterion="COMMAND" until="<= 0"'


class Listing:
    """A repository's files. One that cannot be read says nothing."""

    def __init__(self, root: Path, paths: Sequence[str]) -> None:
        self._root = root
        self.paths = [path for path in paths if path != "dodo.py"]

    def has(self, *patterns: str) -> bool:
        return any(fnmatch.filter(self.paths, pattern) for pattern in patterns)

    def text(self, *names: str) -> str:
        """That of the first of these files that has any."""
        return next(filter(None, map(self._read, names)), "")

    def table(self, name: str) -> dict[str, object]:
        return dict(manifests.flatten(manifests.load(name, self.text(name)) or {}))

    def _read(self, name: str) -> str:
        try:
            return files.read_text(self._root / name) if (self._root / name).is_file() else ""
        except Refused:
            return ""


def detect(listing: Listing) -> list[Toolchain]:
    """Each toolchain at the repository's top: those with a test command first, and then by their share of the code."""
    found = [(toolchain, suffixes) for read, suffixes in _READERS if (toolchain := read(listing))]
    found.sort(key=lambda pair: (not pair[0].verify, -sum(path.endswith(pair[1]) for path in listing.paths)))
    return [toolchain for toolchain, _ in found]


def _version(text: object, before: str = r"^\D*") -> tuple[int, ...]:
    match = re.search(rf"{before}(\d{{1,4}})(?:\.(\d{{1,4}}))?", str(text or ""), re.MULTILINE)
    return tuple(int(part) for part in match.groups() if part) if match else ()


def _dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))


class _Python:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._project = listing.table("pyproject.toml")

    def toolchain(self) -> Toolchain | None:
        listing = self._listing
        if not listing.has(*_PYTHON_MARKS):
            return None
        if listing.has("uv.lock") or self._declares("tool.uv"):
            manager, setup, base = "uv", self._uv(), f"ghcr.io/astral-sh/uv:python{self._release}-trixie"
        elif listing.has("poetry.lock") or self._declares("tool.poetry"):
            manager, setup, base = "poetry", self._poetry(), f"python:{self._release}"
        else:
            manager, setup, base = "pip", self._pip(), f"python:{self._release}"
        source = "src" if listing.has("src/*.py") else "."
        example = f"""goal="No lint findings" criterion="ruff check {source}" metric='Found (\\d+)' until="<= 0\""""
        program = "python3" if manager == "pip" else manager
        return Toolchain(f"Python ({manager})", self._verify(), tuple(setup), (), base, program, example)

    def _verify(self) -> str:
        settings = self._listing.has("pytest.ini", "*conftest.py") or self._declares("tool.pytest")
        # No -q: on top of a project's own, it would hide the count of passed tests.
        return "python manage.py test" if self._listing.has("manage.py") and not settings else "python -m pytest"

    def _pip(self) -> list[str]:
        wanted = [word for path in self._listing.paths if _REQUIREMENTS.fullmatch(path) for word in ("-r", path)]
        own = [word for group in self._named("dependency-groups") for word in ("--group", group)]
        steps = ["python3 -m venv .venv", *[f"{_PIP} 'pip>=25.1'"] * bool(own)]
        if self._declares("project") or self._declares("build-system") or self._listing.has("setup.py"):
            extras = ",".join(self._named("project.optional-dependencies") or self._setuptools_extras())
            own += ["-e", f".[{extras}]" if extras else "."]
        # Apart, because a file of hashed requirements tolerates no others.
        return steps + [f"{_PIP} {shlex.join(words)}" for words in (wanted, [*own, *_PYTHON_TOOLS]) if words]

    def _uv(self) -> list[str]:
        extras = [f" --extra {name}" for name in self._named("project.optional-dependencies")]
        groups = [f" --group {name}" for name in self._named("dependency-groups") if name != "dev"]
        return [f"uv sync{''.join(extras + groups)}", f"uv pip install -q {' '.join(_PYTHON_TOOLS)}"]

    def _poetry(self) -> list[str]:
        extras = "".join(f" --extras {name}" for name in self._named("project.optional-dependencies"))
        fetch = "command -v poetry || python3 -m pip install -q --user poetry"
        return [fetch, f"poetry install{extras}", f"{_PIP} {' '.join(_PYTHON_TOOLS)}"]

    @cached_property
    def _release(self) -> str:
        """The pinned one, or else the nearest to the usual one that the project allows."""
        if len(pinned := _version(self._listing.text(".python-version"), r"^[a-z@-]*")) == 2:
            return _dotted(pinned)
        allowed = self._project.get("project.requires-python") or self._project.get("tool.poetry.dependencies.python")
        release = max(_PYTHON, _version(allowed, r"(?:>=?|~=|\^) *"))
        if len(most := _version(allowed, r"(?:<=|==) *")) == 2:
            release = min(release, most)
        if len(below := _version(allowed, r"< *")) == 2 and below[1]:
            release = min(release, (below[0], below[1] - 1))
        return _dotted(release)

    def _declares(self, table: str) -> bool:
        return any(f"{key}.".startswith(f"{table}.") for key in self._project)

    def _named(self, table: str) -> list[str]:
        return [name for name in _FOR_TESTS if self._declares(f"{table}.{name}")]

    def _setuptools_extras(self) -> list[str]:
        declared, code = self._listing.table("setup.cfg"), self._listing.text("setup.py").partition("extras_require")[2]
        in_code = re.findall(r"""["'](\w+)["']\s*:""", code)
        return [name for name in _FOR_TESTS if f"options.extras_require.{name}" in declared or name in in_code]


def _node(listing: Listing) -> Toolchain | None:
    if not listing.has("package.json"):
        return None
    package = listing.table("package.json")
    chosen = str(package.get("packageManager", "")).partition("@")[0]
    if chosen == "pnpm" or (not chosen and listing.has("pnpm-lock.yaml")):
        manager, install = "pnpm", "pnpm install"
    elif chosen == "yarn" or (not chosen and listing.has("yarn.lock")):
        manager = "corepack yarn" if listing.has(".yarnrc.yml") else "yarn"  # Node's image has only Yarn 1.
        install = f"{manager} install"
    else:
        manager = "npm"
        install = "npm ci" if listing.has("package-lock.json", "npm-shrinkwrap.json") else "npm install"
    script = str(package.get("scripts.test", ""))
    verify: str | None = f"{'CI=true ' * ('react-scripts' in script)}{manager} test"  # Or it would watch for ever.
    if not script or "no test specified" in script:
        verify = "node --test" if listing.has("*.test.js", "*.test.[cm]js", "test/*.js", "test/*.[cm]js") else None
    pinned = _version(listing.text(".nvmrc", ".node-version"), r"^v?")
    release = pinned[0] if pinned else max((_NODE,), _version(package.get("engines.node")))[0]
    words = manager.split()
    return Toolchain(f"Node ({words[-1]})", verify, (install,), (), f"node:{release}", words[0])


def _go(listing: Listing) -> Toolchain | None:
    if not listing.has("go.mod"):
        return None
    module = listing.text("go.mod")
    release = max(_OLDEST_GO, _version(module, r"^go +"), _version(module, r"^toolchain +go"))
    # -v names each test, so that they are counted; -count=1 runs them, where Go would replay an earlier result.
    return Toolchain("Go", "go test -v -count=1 ./...", ("go mod download",), (), f"golang:{_dotted(release)}", "go")


def _rust(listing: Listing) -> Toolchain | None:
    if not listing.has("Cargo.toml"):
        return None
    channel = listing.table("rust-toolchain.toml").get("toolchain.channel") or listing.text("rust-toolchain")
    pinned = re.fullmatch(r"1\.\d+(\.\d+)?", str(channel).strip())
    verify = "cargo test --workspace --no-fail-fast"
    return Toolchain("Rust", verify, ("cargo fetch",), ("target/",), f"rust:{pinned[0] if pinned else 1}", "cargo")


def _make(listing: Listing) -> Toolchain | None:
    target = re.search(r"^(test|check) *:(?!=)", listing.text("GNUmakefile", "Makefile", "makefile"), re.MULTILINE)
    return Toolchain("Make", f"make {target[1]}", program="make") if target else None


_READERS: tuple[tuple[Callable[[Listing], Toolchain | None], tuple[str, ...]], ...] = (
    (lambda listing: _Python(listing).toolchain(), (".py",)),
    (_node, (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".svelte")),
    (_go, (".go",)),
    (_rust, (".rs",)),
    (_make, ()),
)
