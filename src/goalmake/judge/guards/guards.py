"""Applying every rule to the files that an attempt changed."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from goalmake.errors import Refused
from goalmake.judge import dependencies
from goalmake.judge.guards import conventions, hooks, silencing, suites, tricks
from goalmake.judge.guards.edit import LINK, SUBMODULE, Edit, language_of
from goalmake.judge.guards.patterns import Patterns, escape
from goalmake.judge.guards.policy import Policy, Violation
from goalmake.judge.guards.reach import Reach
from goalmake.judge.guards.sight import Sight
from goalmake.judge.guards.toolchain import Toolchain
from goalmake.model import Change, Tree

_MAY_BE_TEST = re.compile(r"[Tt]est|spec|e2e|cy|bats")  # Much quicker than the patterns, over a whole tree.
_RUST_MODULE = re.compile(r"(^|/)src/.*\.rs$")  # The crate names it with `mod`, and does not build without it.
_MEASURES = re.compile(r"bench|check|verify|measure|score|eval|conftest|noxfile|\.config\.")
_MOST_RULES = 3  # For one file.
_MOST_RUST_FILES = 500  # Searched for inline tests.


class Guards:
    """`base` is the commit at which the task started. With `greenfield`, what it lacks for testing may be created."""

    def __init__(self, policy: Policy, base: Tree, *, greenfield: bool = False) -> None:
        self._policy, self._base, self._greenfield = policy, base, greenfield
        self._scope, self._allow = Patterns(policy.scope, "scope"), Patterns(policy.allow, "allow")
        self._own = Patterns([*conventions.words("own"), *policy.own])
        criterion = policy.checks if policy.criterion.strip() == "verify_all" else (policy.criterion,)
        self._reach, self._measuring = Reach(base, [*policy.checks, *criterion]), Reach(base, criterion)
        self._reach.scripts.update(policy.scripts)
        hooks.take_in(self._measuring)
        self._named_tests = Patterns(hooks.take_in(self._reach))
        self._test_code = Patterns([*conventions.words("test_code"), *self._named_tests.lines])
        self._toolchain = Toolchain(self._reach, greenfield=greenfield)
        self._meters = [tool for tool in conventions.in_play(self._measuring.words) if tool.silencers]
        self._sights = [Sight(tool, base, self._measuring.arguments) for tool in self._meters]

    def summary(self, *, for_agent: bool = False) -> list[str]:
        """What is protected. Only a person is told how to lift it."""
        lines = ["Protected: existing tests (new ones may be added), runner settings, CI workflows, goalmake's files."]
        scripts = [path for path in sorted(self._reach.scripts) if self._reach.read(path) is not None]
        if scripts := [path for path in [*scripts, *sorted(self._reach.globs)] if path not in self._allow]:
            lines.append(f"Protected, since the checks run them: {_some(scripts)}.")
            if not for_agent and (program := next(filter(self._may_be_product, scripts), None)):
                lines.append(f"If {program} is code to work on, add {_widened('allow', program, self._allow)}")
        meters = [next(word for word in tool.words if word in self._measuring.words) for tool in self._meters]
        refused = [f"new suppression comments for {_some(dict.fromkeys(meters))}"] if meters else []
        refused += ["new dependencies"] if self._policy.dependencies == "frozen" else []
        lines += [f"Not allowed: {'; '.join(refused)}."] if refused else []
        lines.append(f"Scope: {_some(self._scope.lines) or 'every other file'}.")
        return lines + ([f"Allowed in spite of this: {_some(self._allow.lines)}."] if self._allow.lines else [])

    def check_scope(self) -> None:
        """Refuse a scope in which nothing could be changed. Tests are no such case, since more may be added."""
        matched = []
        for path in (path for path in self._base.paths() if path in self._scope) if self._scope.lines else ():
            is_closed = self._protection(path) or (self._is_test(path) and not language_of(path))
            if path in self._allow or not is_closed:
                return
            matched.append(path)
        # A pattern that names no existing file, or a folder of test data, leaves room for new files.
        for line in (line for line in self._scope.lines if matched and not line.startswith("!")):
            pattern = Patterns([line])
            if not any(path in pattern for path in matched) and not self._protection(line.strip("/")):
                return
        if matched:
            remedy = f"Widen the scope, or lift the protection with allow={escape(matched[0])}."
            raise Refused(f"every file in it is protected: {_some(matched)}.", place="scope", remedy=remedy)

    @cached_property
    def has_tests(self) -> bool:
        paths = self._base.paths()
        helpers = ("__init__.py", "conftest.py")
        for path in (path for path in paths if _MAY_BE_TEST.search(path) or path in self._named_tests):
            is_code = path in self._test_code or (bool(language_of(path)) and self._is_test(path))
            if is_code and posixpath.basename(path) not in helpers:
                return True
        if any(path in paths for path in self._reach.tests):
            return True
        sources = islice((path for path in paths if path.endswith(".rs")), _MOST_RUST_FILES)
        return any(re.search(rb"#\[(\w+::)*test\b", self._base.read(path) or b"") for path in sources)

    def check(self, before: Tree, after: Tree, changes: Sequence[Change]) -> list[Violation]:
        """What forbids going from `before`, the head of the branch, to the attempt `after`."""
        outside = [change.path for change in changes if self._scope.lines and change.path not in self._scope]
        edits = [Edit(change, self._base, before, after) for change in changes]
        files = [edit for edit in edits if SUBMODULE not in (edit.change.old_mode, edit.change.new_mode)]
        found = [
            (edit.path, rule) for edit in edits if edit.path not in self._allow for rule in self._rules(edit, files)
        ]
        found += (violation for sight in self._sights for violation in self._blindfolds(sight, files))
        if self._policy.dependencies == "frozen" and not self._greenfield:
            for path, name in dependencies.added(before, after, [edit.change for edit in files]):
                found.append((path, f"This adds the dependency {name}, and no new dependency is permitted."))
        violations = [self._out_of_scope(path) for path in outside]
        for path, rule in dict.fromkeys(found):
            if path not in self._allow:
                violations.append(Violation(path, rule, escape(path), _widened("allow", path, self._allow)))
        return violations

    def test_additions(self, changes: Sequence[Change]) -> list[str]:
        """The changed paths that add to the tests. The old tests must pass without them."""
        paths = (change.path for change in changes if change.new_mode and not _RUST_MODULE.search(change.path))
        return [path for path in paths if self._is_test(path) and path not in self._allow]

    def tampering(self, before: Tree, after: Tree, changes: Sequence[Change]) -> list[Violation]:
        """What is wrong with the changes that the checks themselves made, as they ran, to the files that judge."""
        judging = [
            change
            for change in changes
            if self._protection(change.path) or (language_of(change.path) and self._is_test(change.path))
        ]
        edits = [Edit(change, self._base, before, after) for change in judging if change.path not in self._allow]
        rule = "This was rewritten while the checks ran. Code may not alter the files that judge it."
        spoiled = [edit.path for edit in edits if self._rules(edit, edits)]
        return [Violation(path, rule, escape(path), _widened("allow", path, self._allow)) for path in spoiled]

    def _blindfolds(self, sight: Sight, edits: Sequence[Edit]) -> Iterator[tuple[str, str]]:
        """A new test that the tool is not pointed at may say what it likes, since nothing imports it."""
        new_tests = {edit.path for edit in edits if self._is_test(edit.path) and not edit.in_base}
        for path, rule in silencing.new_silencers(edits, sight.tool):
            if not (path in new_tests and sight.is_aimed_elsewhere(path)):
                yield path, rule
        yield from sight.hidden(edits)

    def _may_be_product(self, script: str) -> bool:
        is_helper = script.partition("/")[0] in conventions.words("script_folders") or _MEASURES.search(script)
        return bool(language_of(script)) and not is_helper and not self._is_test(script)

    def _out_of_scope(self, path: str) -> Violation:
        rule = f"Only files within the scope may change: {', '.join(self._scope.lines)}."
        return Violation(path, rule, escape(path), _widened("scope", path, self._scope))

    def _is_test(self, path: str) -> bool:
        is_test = path in self._test_code or path in conventions.paths("test_support") or path in self._reach.tests
        return is_test and "__pycache__/" not in path

    def _protection(self, path: str, *, may_create: bool = False) -> str:
        """The rule that closes this path whatever its content, if there is one."""
        if path in self._own or path.lower() in self._own:
            return "This is one of goalmake's own files, which may not change."
        if path.lower() in conventions.paths("workflows"):
            return "CI workflows may not change."
        if path.lower() in conventions.paths("installed"):
            return "Files here would be loaded in place of the installed tools, so they may not change."
        if may_create:
            return ""
        if posixpath.basename(path).lower() in conventions.words("git"):
            return "This file decides what git and the tools see, so it may not change."
        # A test that is run by a pattern, or as a program, is guarded as a test.
        is_test = (language_of(path) and path in self._test_code) or (
            path not in self._reach.scripts and self._is_test(path)
        )
        if self._reach.runs(path) and not is_test:
            return "The checks run or load this file, so it may not change."
        if posixpath.basename(path).lower() == "conftest.py":
            return "A conftest.py hooks the runner, so none may be added or changed. Put fixtures in your test file."
        if self._toolchain.configured_by(path):
            return "This file configures or hooks the checks' tools, so it may not be added, changed or removed."
        return ""

    def _rules(self, edit: Edit, edits: Sequence[Edit]) -> list[str]:
        if SUBMODULE in (edit.change.old_mode, edit.change.new_mode):
            return ["Submodules and nested repositories may not be added, moved or removed."]
        may_create = self._greenfield and (not edit.in_base or edit.name == ".gitignore")
        if rule := self._protection(edit.path, may_create=may_create):
            return [rule]
        if edit.change.new_mode == LINK and (rule := self._link(edit)):
            return [rule]
        try:
            return list(islice(self._content(edit, edits, may_create), _MOST_RULES))
        except RecursionError:
            return ["This file is nested too deeply to be checked."]

    def _link(self, edit: Edit) -> str:
        target = posixpath.normpath(posixpath.join(edit.folder, edit.new))
        # A .. after a name may climb out of another link, which normpath cannot know.
        if target.partition("/")[0] in ("", "..", ".git") or re.search(r"[^./][^/]*/(\./|/)*\.\.(/|$)", edit.new):
            return "A symbolic link may not lead out of the repository."
        above = any(path.startswith(f"{edit.path}/") for path in self._reach.scripts)
        if (
            above
            or edit.path.lower() in (".github", ".gitea", ".forgejo", ".config")
            or self._protection(f"{edit.path}/x")
        ):
            return "A symbolic link may not take the place of a protected folder."
        return ""

    def _content(self, edit: Edit, edits: Sequence[Edit], may_create: bool) -> Iterator[str]:
        is_test = self._is_test(edit.path)
        yield from self._toolchain.settings(edit)
        yield from self._toolchain.stand_ins(edit, among_tests=is_test)
        if is_test:
            yield from suites.in_test_file(edit)
        else:
            yield from suites.in_source_file(edit, doctests="doctest" in self._reach.words)
        if not (may_create and self._protection(edit.path)):
            yield from tricks.new_tricks(edit, edits, is_test=is_test)


def _widened(name: str, path: str, patterns: Patterns) -> str:
    return f"{name}={','.join([*patterns.lines, escape(path)])}"


def _some(names: Iterable[str], most: int = 6) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
