"""The output of pytest and unittest."""

import re
from collections import Counter
from collections.abc import Iterator

from goalmake.judge.tally.count import Tally, counts

_SUMMARY = re.compile(
    r"^(?:=+ )?(no tests ran|(?:\d+ [a-z ]+, )*"
    r"\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?)"
    r"(?:, \d+ [a-z ]+)*) in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$",
    re.MULTILINE,
)
_START = re.compile(r"^=+ test session starts =+$|^[.FEsxXRu,]+(?: +\[[ \d/%]+\])?$|^=+ ERRORS =+$", re.MULTILINE)
_PROGRESS = re.compile(r"^([.FEsxX]+) +\[ *(\d+)%\]$", re.MULTILINE)
_FAILURE = re.compile(r"^(?:FAILED|ERROR) ([^\n\[]+?(?:\[.*?\])?)(?: - .*)?$", re.MULTILINE)
_SUBTEST = re.compile(r"^SUBFAIL(?:ED)?\b.*? (\S+::\S+)(?: - .*)?$", re.MULTILINE)
_STOPPED = re.compile(r"^!+ .* !+$|^INTERNALERROR>|^_+ ERROR collecting ", re.MULTILINE)

_RAN = re.compile(r"^Ran (\d{1,9}) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$", re.MULTILINE)
_UNIT_FAILURE = re.compile(r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+ \(\S+\)|.*)", re.MULTILINE)


def pytest(text: str) -> Iterator[Tally]:
    runs: list[list[Tally]] = []
    start = previous = 0
    for summary in _SUMMARY.finditer(text):
        between = text[previous : summary.start()]
        # A summary with no run of its own before it was printed by something else: the lowest of the rivals counts.
        if not runs or _START.search(between):
            runs.append([])
            start = previous
        runs[-1].append(_pytest_run(text[start : summary.start()] if len(runs[-1]) < 5 else "", summary[1]))
        previous = summary.end()
    for rivals in runs:
        yield min(reversed(rivals), key=lambda run: (run.passed, -run.failed))
    if not runs:
        yield from _from_progress(text)


def _from_progress(text: str) -> Iterator[Tally]:
    """With -qq, which a -q in `addopts` and another in the command add up to, pytest prints no summary."""
    lines = _PROGRESS.findall(text)
    if any(percent == "100" for _, percent in lines):
        marks = Counter("".join(line for line, _ in lines))
        words = {".": "passed", "F": "failed", "E": "errors", "s": "skipped", "x": "xfailed", "X": "xpassed"}
        yield _pytest_run(text, ", ".join(f"{marks[mark]} {word}" for mark, word in words.items()))
    elif _STOPPED.search(text) and " short test summary info " in text:
        yield _pytest_run(text, "")


def _pytest_run(body: str, summary: str) -> Tally:
    number = counts(summary)
    listed = body.rpartition(" short test summary info ")[2] if " short test summary info " in body else ""
    named = _FAILURE.findall(listed) + _SUBTEST.findall(listed)
    failures = frozenset(named)
    # One test can be listed several times: for its subtests, or for its teardown too.
    failed = sum(number.get(word, 0) for word in ("failed", "error", "errors")) - (len(named) - len(failures))
    only_teardown = sum(
        f"_ {name} _" not in body for name in re.findall(r"^_+ ERROR at teardown of (.*?) _+$", body, re.MULTILINE)
    )
    only_subtests = len(failures - set(_FAILURE.findall(listed)))
    # pytest counts a test as passed when only its teardown or its subtests failed.
    passed = max(0, number.get("passed", 0) + number.get("xpassed", 0) - only_teardown - only_subtests)
    skipped = number.get("skipped", 0) + number.get("xfailed", 0)
    return Tally(passed, max(failed, 0), skipped, failures, bool(_STOPPED.search(body)), (passed,))


def unittest(text: str) -> Iterator[Tally]:
    start = 0
    for summary in _RAN.finditer(text):
        number = {word: int(n) for word, n in re.findall(r"(\w[a-z ]*)=(\d{1,9})", summary[2] or "")}
        named = _UNIT_FAILURE.findall(text, start, summary.start())
        failures = frozenset(named)
        reported = sum(number.get(word, 0) for word in ("failures", "errors", "unexpected successes"))
        failed = max(0, reported - (len(named) - len(failures)))
        skipped = number.get("skipped", 0) + number.get("expected failures", 0)
        # A module that does not import, or a class whose set-up fails, hides its tests.
        fixtures = sum(name.startswith(("setUpClass", "setUpModule", "tearDown")) for name in failures)
        cut_short = bool(fixtures) or any("_FailedTest" in name for name in failures)
        passed = max(0, int(summary[1]) - (failed - fixtures) - skipped)
        yield Tally(passed, failed, skipped, failures, cut_short, (passed,))
        start = summary.end()
