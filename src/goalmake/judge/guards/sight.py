"""Which files the criterion's tool looks at, and code that is moved to where it does not."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from goalmake.errors import Refused
from goalmake.judge import manifests
from goalmake.judge.guards import conventions
from goalmake.judge.guards.conventions import Tool
from goalmake.judge.guards.edit import Edit, decode
from goalmake.judge.guards.patterns import Patterns
from goalmake.model import Tree

_MOSTLY = 0.8
_EXCLUDING = re.compile(r"(?:^|\.)(?:(?:extend[-_])?exclude|omit|ignorePatterns|ignore[-_]paths|eslintIgnore)$")
_AS_INI = {".flake8": "flake8.ini", ".coveragerc": "coverage.ini"}


class Sight:
    """`arguments` are the words that the criterion hands to its tools, of which some are paths."""

    def __init__(self, tool: Tool, base: Tree, arguments: Collection[str]) -> None:
        self.tool = tool
        self._base = base
        self._arguments = arguments

    def is_aimed_elsewhere(self, path: str) -> bool:
        """Whether the tool is given paths, and this is in none of them."""
        if "" in self._arguments or _below(path, self._arguments):
            return False
        return any(_below(other, self._arguments) for other in self._base.paths() if self.tool.examines(other))

    def hidden(self, edits: Sequence[Edit]) -> Iterator[tuple[str, str]]:
        """Files whose code was moved, much as it was, out of sight."""
        for source in (edit for edit in edits if not edit.added and self.tool.examines(edit.path)):
            lines = _lines(source.old)
            lost = lines - _lines(source.new)
            roots = self._arguments if _below(source.path, self._arguments) else ()
            if not lost or len(lost) < _MOSTLY * len(lines) or not self._sees(source.path, roots):
                continue
            for target in (edit for edit in edits if not self._sees(edit.path, roots)):
                gained = _lines(target.new) - _lines(target.old)
                moved = len(lost & gained)
                # A line or two, such as an import, may turn up in a longer file by chance.
                if moved >= _MOSTLY * len(lost) and moved >= min(3, len(gained) / 2):
                    yield target.path, f"This moves {source.path} to where the criterion's tool does not look."

    def _sees(self, path: str, roots: Collection[str]) -> bool:
        is_skipped = path in conventions.paths("unexamined") or any(path in each for each in self._excluded)
        return (not roots or _below(path, roots)) and self.tool.examines(path) and not is_skipped

    @cached_property
    def _excluded(self) -> list[Patterns]:
        """Some tools take regular expressions. A simple one matches as a pattern too, and the rest are let go."""
        found = []
        for line in (*self.tool.skips, *self._exclusions()):
            with suppress(Refused):
                found.append(Patterns([line.strip("^$")]))
        return found

    def _exclusions(self) -> Iterator[str]:
        """From the tool's settings at the repository's top."""
        for name in (*(name.rstrip("*") for name in self.tool.files), *manifests.KINDS):
            text = decode(self._base.read(name))
            if name.endswith("ignore"):
                yield from text.splitlines()
                continue
            for key, value in manifests.flatten(manifests.load(_AS_INI.get(name, name), text) or {}):
                if _EXCLUDING.search(key) and self._is_its_own(name, key):
                    yield from map(str, value) if isinstance(value, list) else re.split(r"[,\s]+", str(value))

    def _is_its_own(self, file: str, key: str) -> bool:
        kind = manifests.KINDS.get(file)
        return not kind or any(fnmatchcase(f"{kind}:{key}.", f"{section}.*") for section in self.tool.sections)


def _below(path: str, roots: Collection[str]) -> bool:
    return any(fnmatchcase(f"{path}/", f"{root}/*") for root in roots)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}
