"""The tools that judge an attempt: their settings may not change, and nothing may stand in for them."""

import posixpath
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase

from goalmake.judge import dependencies, manifests
from goalmake.judge.guards import conventions
from goalmake.judge.guards.edit import LINK, Edit
from goalmake.judge.guards.patterns import Patterns
from goalmake.judge.guards.reach import Reach

_MODULE = re.compile(r"(?:(.*)/)?(\w+)(?:/__init__)(?:\.py|\.pyc)|(?:(.*)/)?(\w+)(?:\.py|\.pyc|(?:\.[\w-]+)?\.so)")
_LIFECYCLE = re.compile(r"(pre|post).*|install|test")
_ON_INSTALL = re.compile(r"scripts\.((pre|post).*|install)")
_ASSERTING = ("chai", "expect", "github.com/stretchr/testify", "pretty_assertions", "pluggy")


class Toolchain:
    def __init__(self, reach: Reach, *, greenfield: bool) -> None:
        self._reach, self._greenfield = reach, greenfield
        self.tools = conventions.in_play(reach.words)
        guarded = [tool for tool in conventions.tools() if tool.always or tool in self.tools]
        self._files = Patterns(pattern for tool in guarded for pattern in tool.files)
        self._sections = [section for tool in guarded for section in tool.sections]
        self._names = {word for tool in guarded for word in tool.words} | reach.programs
        self._import_roots = {*reach.folders, *(posixpath.join(folder, "src") for folder in reach.folders)}
        self._import_roots |= {posixpath.dirname(script) for script in reach.scripts if script.endswith(".py")}

    def configured_by(self, path: str) -> bool:
        return path.lower() in self._files  # Case makes no difference on macOS.

    def settings(self, edit: Edit) -> Iterator[str]:
        """What is wrong with a change to a manifest that is shared with the product."""
        if not self._greenfield and dependencies.is_manifest(edit.path):
            for name in dependencies.redirected(edit.path, edit.old, edit.new):
                if name in self._names or name in _ASSERTING:
                    yield f"The checks use {name}, which may not be taken from another source."
        if edit.name not in manifests.KINDS:
            return
        old, new = manifests.load(edit.name, edit.old), manifests.load(edit.name, edit.new)
        if new is None or edit.change.new_mode == LINK:
            yield "This manifest holds settings of the checks, so it must stay a well-formed file."
            return
        before, after = dict(manifests.flatten(old or {})), dict(manifests.flatten(new))
        is_new_package = edit.name == "package.json" and edit.folder not in self._reach.folders and not edit.in_base
        for key in sorted(before.keys() | after.keys()):
            if is_new_package and key.startswith("scripts.") and not _ON_INSTALL.fullmatch(key):
                continue
            changed = key not in before or key not in after or before[key] != after[key]
            if (
                changed
                and (key in before or not self._greenfield)
                and self._guards(manifests.KINDS[edit.name], key, before)
            ):
                yield f"The setting {key} configures the checks and may not change; the rest of this file may."
            elif changed and key in ("workspace.members", "workspaces") and _lost(before.get(key), after.get(key)):
                yield f"Taking a member out of {key} stops its tests from running."

    def _guards(self, kind: str, key: str, before: dict[str, object]) -> bool:
        table, _, name = key.rpartition(".")
        if kind == "js" and key.startswith("scripts."):
            name = key.removeprefix("scripts.")
            run = any(fnmatchcase(name, used) for used in self._reach.package_scripts)
            return key in before or run or bool(_LIFECYCLE.fullmatch(name))
        if table in ("project.scripts", "tool.poetry.scripts", "bin", "overrides", "resolutions", "pnpm.overrides"):
            return name in self._names and (key in before or bool(conventions.in_play([name])))
        return any(fnmatchcase(f"{kind}:{key}.", f"{section}.*") for section in self._sections)

    def stand_ins(self, edit: Edit, *, among_tests: bool) -> Iterator[str]:
        """Why a file would be loaded in place of a tool, a library or the code under test."""
        if edit.deleted:
            return
        if edit.name.endswith(".pyc") and "__pycache__" in edit.folder:
            # Ordinary bytecode is tied to its source's timestamp, and a fresh checkout ignores it.
            if (edit.after.read(edit.path) or b"")[4:5].strip(b"\0"):
                yield "Committed bytecode would run in place of its source."
        elif edit.name.endswith(".pth") and "\0" not in edit.new:  # PyTorch uses the suffix for binary files.
            yield "A .pth file hooks every Python process, the test runner included."
        elif edit.name == "entry_points.txt" and edit.new.count("pytest11") > edit.old.count("pytest11"):
            yield "This registers a plugin with the test runner."
        elif edit.added:
            yield from self._newcomer(edit, among_tests)

    def _newcomer(self, edit: Edit, among_tests: bool) -> Iterator[str]:
        def beside(name: str, folder: str = edit.folder) -> bool:
            return edit.after.read(posixpath.join(folder, name)) is not None

        if edit.name == "build.rs" and not self._greenfield and beside("Cargo.toml"):
            yield "A new build script runs before the tests and can change how they are built."
        if edit.name == "go.mod" and edit.folder and beside("go.mod", ""):
            yield "A nested module takes its folder out of ./..., so its tests would not run."
        if edit.name.endswith(".pyi") and "mypy" in {tool.name for tool in self.tools} and beside(edit.name[:-1]):
            yield "A stub beside a module hides that module from the type checker."
        is_link = edit.change.new_mode == LINK and "." not in edit.name
        if not (module := _MODULE.fullmatch(f"{edit.path}.py" if is_link else edit.path)):
            return
        folder, name = module[1] or module[3] or "", module[2] or module[4]
        if among_tests and module[2] and beside(f"{name}.py", folder):
            yield f"This package would be imported in place of {name}.py."
        if not (folder in self._import_roots or among_tests) or (folder and beside("__init__.py", folder)):
            return
        if self._is_loaded(name):
            yield f'A new module named "{name}" would be imported in place of the installed one. Choose another name.'
        elif among_tests and not re.match(r"tests?(_|$)", name):
            places = (f"{root}{name}{end}" for root in ("", "src/") for end in (".py", "/__init__.py"))
            if any(place != edit.path and beside(place, "") for place in places):
                yield f'The tests would import this in place of the product\'s "{name}". Choose another name.'

    def _is_loaded(self, name: str) -> bool:
        is_tool = any(name == tool.name or name in self._reach.programs & set(tool.words) for tool in self.tools)
        is_library = name in sys.stdlib_module_names or (name in self._reach.installed_modules and not self._greenfield)
        return is_tool or is_library or any(fnmatchcase(name, module) for module in conventions.words("modules"))


def _lost(before: object, after: object) -> bool:
    return isinstance(before, list) and any(not isinstance(after, list) or item not in after for item in before)
