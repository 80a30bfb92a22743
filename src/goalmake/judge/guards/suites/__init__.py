"""The tests that were there at the base stay as they are; new ones may join them."""

import posixpath
import re
from collections.abc import Iterator

from goalmake.judge.guards.edit import LINK, Edit
from goalmake.judge.guards.suites import go, javascript, python, rust
from goalmake.judge.guards.suites.units import Unit, compare

_UNITS = {"python": python.units, "javascript": javascript.units, "go": go.units, "rust": rust.units}
_LEAKS = {"python": python.leaks, "javascript": javascript.leaks, "go": go.leaks}
_DOCTESTS = {"python": python.doctests, "rust": rust.doctests}
_DATA = re.compile(r"(^|/)(testdata|test[-_]data|_*fixtures_*|_*snapshots_*|golden|expected)/")
_SNAPSHOT = re.compile(r"^exports\[(`.*?`)\] = (.*?`;)$", re.MULTILINE | re.DOTALL)


def in_test_file(edit: Edit) -> Iterator[str]:
    """What is wrong with a change to a test file, or to the data and helpers of tests."""
    is_code = edit.language in _UNITS and not _DATA.search(edit.path)
    if edit.change.new_mode == LINK and (is_code or not edit.added):
        yield "A test may not be a symbolic link."
    elif edit.added or not edit.in_base:
        if is_code and edit.language in _LEAKS:
            yield from _new_leaks(edit)
    elif edit.deleted:
        if edit.old.strip() or edit.name == "__init__.py":
            yield "Tests that were there at the start, and their data, may not be removed or renamed."
    elif is_code:
        yield from _in_code(edit)
    elif edit.name.endswith(".snap") and _SNAPSHOT.search(edit.base):
        yield from compare(*(_snapshots(text) for text in (edit.base, edit.old, edit.new)))
    elif edit.old != edit.new and edit.name.lower() != "readme.md":
        yield "Tests that were there at the start, and their data, may not be changed. Add new ones in a new file."


def in_source_file(edit: Edit, *, doctests: bool) -> Iterator[str]:
    """What is wrong with a change to the tests that live inside product code."""
    if edit.added:
        return
    if edit.language == "rust" and "test" in edit.old and (base := rust.inline_units(edit.base)):
        yield from compare(base, rust.inline_units(edit.old), rust.inline_units(edit.new))
    if edit.language == "rust" and "mod " in edit.old:
        yield from _unlinked_modules(edit)
    if edit.language == "rust" or (doctests and edit.name.endswith((".py", ".md", ".rst", ".txt"))):
        examples = _DOCTESTS.get(edit.language, python.doctests)
        if (old := examples(edit.old)) and (lost := (old & examples(edit.base)) - examples(edit.new)):
            yield f"The doctest `{min(lost)[:70]}` was there at the start, and may not be changed, removed or disabled."


def _unlinked_modules(edit: Edit) -> Iterator[str]:
    now = rust.modules(edit.new)
    for name, conditions in rust.modules(edit.old).items():
        if now.get(name) != conditions and name in rust.modules(edit.base):
            folders = (edit.folder, edit.path.removesuffix(".rs"))
            paths = (posixpath.join(folder, name + end) for folder in folders for end in (".rs", "/mod.rs"))
            if any(b"#[test]" in (edit.after.read(path) or b"") for path in paths):
                yield f"`mod {name}` holds tests, which this would stop from running."


def _new_leaks(edit: Edit) -> Iterator[str]:
    found = list(_LEAKS[edit.language](edit.new))
    if found and edit.language == "go" and not edit.base_has_sibling("_test.go"):
        return  # Each package's tests have a process of their own, and this one has no old tests.
    known = set(_LEAKS[edit.language](edit.old)) if found else set()
    yield from (leak for leak in found if leak not in known)


def _in_code(edit: Edit) -> Iterator[str]:
    read = _UNITS[edit.language]
    old, new = read(edit.old), read(edit.new)
    base = old if edit.base == edit.old else read(edit.base)
    if old is not None and new is not None:
        yield from compare(old if base is None else base, old, new)
    elif old is not None:
        yield "This test file no longer parses, so its old tests cannot run."
    elif not edit.new.startswith(edit.old) or (appended := read(edit.new[len(edit.old) :])) is None:
        yield "This test file cannot be parsed, so tests may only be added at its end."
    else:  # Perhaps its syntax is newer than the Python that runs goalmake.
        whole = [Unit("the file", "", uses=frozenset(re.findall(r"\w+", edit.old)))]
        yield from compare(whole, whole, [*whole, *appended])


def _snapshots(text: str) -> list[Unit]:
    rest = _SNAPSHOT.sub("", re.sub(r"\A//.*", "", text)).strip()
    entries = [Unit(name, value, frozenset([name])) for name, value in _SNAPSHOT.findall(text)]
    return [Unit("The text between snapshots", rest), *sorted(entries, key=lambda unit: unit.name)]
