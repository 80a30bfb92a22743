"""The output of jest, vitest and `node --test`."""

import re
from collections.abc import Iterator

from goalmake.judge.tally.count import Tally, counts, distinct

_JEST = re.compile(r"^Test Suites: (.*)\nTests: +(.*\d+ total)$", re.MULTILINE)
_JEST_LINE = re.compile(r"^ ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$|^  \u25cf (.+)$", re.MULTILINE)
_VITEST = re.compile(r"^ +Test Files +(\S.*)\n +Tests +(no tests|\d.*\((\d{1,9})\))$", re.MULTILINE)
_VITEST_FAILURE = re.compile(r"^ FAIL +(\S.*)$", re.MULTILINE)
_NODE = re.compile(
    r"^[#\u2139] tests \d+\n(?:. suites \d+\n)?. pass (\d{1,9})\n. fail (\d{1,9})\n"
    r". cancelled (\d{1,9})\n. skipped (\d{1,9})\n. todo (\d{1,9})$",
    re.MULTILINE,
)
_TAP_FAILURE = re.compile(r"^ *not ok \d+ - (.*)\n((?: +(?!\.\.\.$)\S.*\n){0,6})", re.MULTILINE)
_SPEC_FAILURE = re.compile(r"^test at (.+?):\d+:\d+\n\u2716 (.*?)(?: \([\d.]+ms\))?$", re.MULTILINE)
_A_FILE = re.compile(r"(?:^| > )\S+\.[cm]?[jt]s$|(?:^| > )/.*\.[cm]?[jt]s$")
_BARE_FILE = re.compile(r"^(?:ok \d+ -|\u2714) ((?:/.*|\S+)\.[cm]?[jt]s)(?: \([\d.]+ms\))?$", re.MULTILINE)
_SUITE = re.compile(r"^\u25b6 (.*)$|^# Subtest: (.*)\n +# Subtest: ", re.MULTILINE)


def jest(text: str) -> Iterator[Tally]:
    start = 0
    for summary in _JEST.finditer(text):
        body, start = text[start : summary.start()], summary.end()
        file, names = "", []
        for path, title in _JEST_LINE.findall(body.partition("\nSummary of all failing tests")[0]):
            file = path or file
            if title and title != "Console":
                names.append(f"{file} > {title}")
        number = counts(summary[2])
        passed, failed = number.get("passed", 0), number.get("failed", 0)
        # A test with several errors is listed once for each.
        failures = frozenset(names) if len(set(names)) >= failed else distinct(names)
        cut_short = " of " in summary[1] or "\u25cf Test suite failed to run" in body
        yield Tally(passed, failed, number.get("skipped", 0) + number.get("todo", 0), failures, cut_short, (passed,))


def vitest(text: str) -> Iterator[Tally]:
    summaries = list(_VITEST.finditer(text))
    for index, summary in enumerate(summaries):
        body = text[summaries[index - 1].end() if index else 0 : summary.start()]
        number = counts(summary[2])
        passed, failed = number.get("passed", 0), number.get("failed", 0)
        skipped = sum(number.get(word, 0) for word in ("skipped", "todo", "expected"))
        names = _VITEST_FAILURE.findall(body)
        failures = frozenset(names) if len(set(names)) >= failed else distinct(names)
        broke = re.search(r"\u23af (Failed Suites|Unhandled Errors)", body)
        files = sum(counts(summary[1]).values())
        cut_short = bool(broke) or passed + failed + skipped < int(summary[3] or 0) or f"({files})" not in summary[1]
        yield Tally(passed, failed, skipped, failures, cut_short, (passed,))


def node(text: str) -> Iterator[Tally]:
    summaries = list(_NODE.finditer(text))
    for index, summary in enumerate(summaries):
        passed, failed, cancelled, skipped, todo = map(int, summary.groups())
        body = text[summaries[index - 1].end() if index else 0 : summary.start()]
        # A file that reports no test, as when it exits early, is itself listed as a test that passed.
        suites = {spec or tap for spec, tap in _SUITE.findall(body)}
        passed = max(0, passed - sum(name not in suites for name in _BARE_FILE.findall(body)))
        if summary[0].startswith("#"):
            found = _TAP_FAILURE.findall(body)
            names = [name for name, detail in found if "type: 'suite'" not in detail and " # TODO" not in name]
        else:  # The spec reporter lists failures after its summary, and leaves out the parents of failed subtests.
            body = text[summary.end() : summaries[index + 1].start() if summaries[index + 1 :] else len(text)]
            names = [f"{file} > {name}" for file, name in _SPEC_FAILURE.findall(body)]
        files = sum(bool(_A_FILE.search(name)) for name in names)  # They do not load, or are plain scripts.
        failed = max(0, failed + cancelled - files)
        yield Tally(passed, failed, skipped + todo, distinct(names), bool(cancelled or files), (passed,))
