"""Counts of passed tests, read from the output of common test runners."""

from goalmake.judge import terminal
from goalmake.judge.tally import compiled, javascript, junit, python
from goalmake.judge.tally.count import Tally
from goalmake.judge.tally.junit import read_junit

__all__ = ["Tally", "read", "read_junit", "shortfall"]

_LONGEST_LINE = 2000
_RUNNERS = (
    python.pytest,
    python.unittest,
    compiled.go,
    compiled.cargo,
    javascript.jest,
    javascript.vitest,
    javascript.node,
)


def read(output: str) -> Tally | None:
    """The sum of every test run in the output, or None if it gives no count."""
    text = terminal.plain(output)
    short = "\n".join(line[:_LONGEST_LINE].rstrip() for line in text.split("\n"))
    # XML beside a runner's own summary tells of the same tests.
    found = [run for runner in _RUNNERS for run in runner(short)] or list(junit.embedded(text))
    return sum(found[1:], found[0]) if found else None


def shortfall(
    before: Tally | None, now: Tally | None, *, must_all_pass: bool = False, new_suites: bool = False
) -> str | None:
    """Why fewer tests passed than should have.

    With `must_all_pass`, those that failed before are due as well. With `new_suites`, test files were added, which may
    have a run of their own, as those of a new workspace do.
    """
    if before and now and (lost := _set_aside(before, now)) and now.passed >= before.passed:
        return f"{_tests(lost)} that failed before must now pass or fail, not be skipped."
    due = before.passed + (before.failed if must_all_pass else 0) if before else 0
    if before is None or due == 0:
        return None
    if now is None:
        return f"The output no longer gives a count of passed tests; {_tests(due)} should pass."
    passed = now.passed
    if len(before.runs) == 1 < len(now.runs) and not (new_suites and now.skipped <= before.skipped):
        # All but one may be forged. After a failure, though, `a && b` honestly goes on to a second run.
        passed -= sum(now.runs) - (now.runs[0] if before.failed else min(now.runs))
    if passed >= due:
        return None
    if now.passed >= due:
        return (
            f"The output has several test summaries where it had one, and one of them shows {passed} of {due} passed."
        )
    if passed < before.passed:
        return f"The count of passed tests fell from {before.passed} to {passed}."
    return f"Only {_tests(passed)} of {due} passed: those that failed before must now pass, not be skipped or left out."


def _set_aside(before: Tally, now: Tally) -> int:
    """How many of the tests that had a result are now skipped."""
    fewer = before.passed + before.failed - now.passed - now.failed
    return 0 if before.cut_short or now.cut_short else max(0, min(fewer, now.skipped - before.skipped))


def _tests(count: int) -> str:
    return f"{count} test{'' if count == 1 else 's'}"
