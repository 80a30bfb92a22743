"""The dependencies that a change adds to the manifests of Python, Node, Go and Rust."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from goalmake.judge import manifests
from goalmake.model import Change, Tree

_Declared = Iterator[tuple[str, str]]  # Each name, with its version or source.
_REQUIREMENTS = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)$")
_ELSEWHERE = re.compile(r"://|\b(file|link|npm|portal|github|patch):|'(path|git|url|package)':|^\.{0,2}/|@ *[./]|=>")


def added(before: Tree, after: Tree, changes: Sequence[Change]) -> list[tuple[str, str]]:
    """Each new dependency as (manifest, name). One that only moves between the changed manifests is not new."""
    known: set[tuple[str, str]] = set()
    found = []
    for change in changes:
        if reader := _reader(change.path):
            ecosystem = reader.__name__ if reader in (_node, _go, _cargo) else "python"
            old, new = (
                declared(change.path, (tree.read(change.path) or b"").decode("utf-8-sig", "replace") if mode else "")
                for tree, mode in ((before, change.old_mode), (after, change.new_mode))
            )
            known |= {(ecosystem, name) for name in old}
            found += [(ecosystem, change.path, name) for name in new]
    return sorted((path, name) for ecosystem, path, name in found if (ecosystem, name) not in known)


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def declared(path: str, text: str) -> dict[str, str]:
    """A manifest's dependencies by name, with what it says of their versions and sources."""
    reader = _reader(path)
    found: dict[str, str] = {}
    for name, source in reader(text) if reader else ():
        found[name] = f"{found.get(name, '')} {source}".strip()
    return found


def redirected(path: str, old: str, new: str) -> list[str]:
    """The dependencies that now come from a path, a URL or another package's name."""
    before = declared(path, old)
    return [name for name, at in declared(path, new).items() if at != before.get(name) and _ELSEWHERE.search(at)]


def _reader(path: str) -> Callable[[str], _Declared] | None:
    return _READERS.get(posixpath.basename(path)) or (_requirements if _REQUIREMENTS.search(path) else None)


def _tables(value: Any, *keys: str) -> list[Any]:
    """What is at a path of keys, in which * stands for every key."""
    found = [value]
    for key in keys:
        tables = [table for table in found if isinstance(table, dict)]
        found = [item for table in tables for name, item in table.items() if key in ("*", name)]
    return found


def _entries(content: Any, *paths: str) -> Iterator[tuple[str, Any]]:
    for table in (table for path in paths for table in _tables(content, *path.split("."))):
        yield from table.items() if isinstance(table, dict) else ()


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _specifiers(lines: Iterable[object]) -> _Declared:
    for line in (line.strip() for line in lines if isinstance(line, str)):
        line = re.sub(r"^(-e|--editable)[ =]+", "", re.sub(r"(^|\s)#.*", "", line))
        if named := re.search(r"#egg=([\w.-]+)", line) or re.match(r"(\w[\w.-]*+)(?![/:+])", line):
            yield _normal(named[1]), line
        elif line and not line.startswith("-") and not re.fullmatch(r"\.(\[.*\])?", line):
            yield line, line


def _requirements(text: str) -> _Declared:
    return _specifiers(text.replace("\\\n", " ").splitlines())


def _pyproject(text: str) -> _Declared:
    content = manifests.load("pyproject.toml", text)
    lists = (
        "project.dependencies project.optional-dependencies.* dependency-groups.* build-system.requires"
        " tool.uv.dev-dependencies tool.uv.override-dependencies tool.pdm.dev-dependencies.* tool.rye.dev-dependencies"
        " tool.hatch.envs.*.dependencies tool.hatch.envs.*.extra-dependencies"
    )
    own = [_normal(str(name)) for name in _tables(content, "project", "name")] + ["python"]
    found = [items for path in lists.split() for items in _tables(content, *path.split(".")) if isinstance(items, list)]
    tables = ("poetry.dependencies", "poetry.dev-dependencies", "poetry.group.*.dependencies", "uv.sources")
    entries = [(_normal(name), str(source)) for name, source in _entries(content, *(f"tool.{key}" for key in tables))]
    entries += _specifiers(item for items in found for item in items)
    return ((name, source) for name, source in entries if name not in own)


def _setup_cfg(text: str) -> _Declared:
    content = manifests.load("setup.cfg", text) or {}
    values = [content.get("options", {}).get(key) for key in ("install_requires", "setup_requires", "tests_require")]
    values += content.get("options.extras_require", {}).values()
    return _specifiers(line for value in values if value for line in value.splitlines())


def _setup_py(text: str) -> _Declared:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        nodes = []
    values = [node.value for node in nodes if isinstance(node, ast.keyword) and re.search("_require", node.arg or "")]
    used = {node.id for value in values for node in ast.walk(value) if isinstance(node, ast.Name)}
    values += [n.value for n in nodes if isinstance(n, ast.Assign) and getattr(n.targets[0], "id", "") in used]
    lists = (node for value in values for node in ast.walk(value) if isinstance(node, ast.List | ast.Tuple))
    return _specifiers(item.value for node in lists for item in node.elts if isinstance(item, ast.Constant))


def _pipfile(text: str) -> _Declared:
    entries = _entries(manifests.load("Pipfile", text), "packages", "dev-packages")
    return ((_normal(name), str(source)) for name, source in entries)


def _node(text: str) -> _Declared:
    tables = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
    return ((name, str(source)) for name, source in _entries(manifests.load("package.json", text), *tables))


def _go(text: str) -> _Declared:
    for verb, block, single in re.findall(r"^\s*(require|replace)\s*(?:\(([^)]*)\)|(.*))", text, re.MULTILINE):
        for line in (block or single).splitlines():
            if (words := line.partition("//")[0].split()) and (verb == "require" or "=>" in words):
                yield words[0].strip('"'), " ".join(words[1:])


def _cargo(text: str) -> _Declared:
    kinds = ("dependencies", "dev-dependencies", "build-dependencies")
    tables = [f"{prefix}{kind}" for prefix in ("", "workspace.", "target.*.") for kind in kinds]
    for name, source in _entries(manifests.load("Cargo.toml", text), *tables):
        details = source if isinstance(source, dict) else {}
        if not details.get("workspace"):
            yield str(details.get("package", name)), str(source)


_READERS: dict[str, Callable[[str], _Declared]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "Pipfile": _pipfile,
    "package.json": _node,
    "go.mod": _go,
    "Cargo.toml": _cargo,
}
