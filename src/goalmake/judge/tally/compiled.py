"""The output of `go test` and `cargo test`, which give one summary for each package or target."""

import json
import re
from collections.abc import Iterator

from goalmake.judge.tally.count import Tally, counts, distinct

_PACKAGE = re.compile(r"^(ok  |FAIL)\t(\S+)(\t(?:[\d.]+s|\(cached\)).*| \[\w+ failed\])$", re.MULTILINE)
_RESULT = re.compile(r"^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", re.MULTILINE)
_STARTED = re.compile(r"=== RUN +(\S+)$", re.MULTILINE)
_CRASH = re.compile(r"^(?:panic: |fatal error: |\*\*\* Test killed)", re.MULTILINE)

_CARGO_RESULT = re.compile(r"^test result: (?:ok|FAILED)\. (\d+ passed; .*)$", re.MULTILINE)
_CARGO_START = re.compile(r"^running (\d{1,9}) tests?$", re.MULTILINE)
_CARGO_FAILURES = re.compile(r"^failures:\n((?:    \S.*\n)+)", re.MULTILINE)
_CARGO_BROKE = re.compile(r"^error: could not compile|process didn't exit successfully: .*\(signal", re.MULTILINE)


def go(text: str) -> Iterator[Tally]:
    """Without -v, go names only failures, so what is counted is packages."""
    text = _from_events(text) or text
    verbose, start = bool(_STARTED.search(text)), 0
    for summary in _PACKAGE.finditer(text):
        body, start = text[start : summary.start()], summary.end()
        failing = summary[1] == "FAIL"
        results = {name: word for word, name in _RESULT.findall(body)}
        results |= {name: word for word, name in _RESULT.findall(body) if word != "PASS"}
        failures = frozenset(f"{summary[2]}.{name}" for name, word in results.items() if word == "FAIL")
        cut_short = failing and (not failures or bool(_CRASH.search(body)))
        if verbose:
            started = set(_STARTED.findall(body))
            words = [word for name, word in results.items() if name in started]
            yield Tally(words.count("PASS"), len(failures) or int(failing), words.count("SKIP"), failures, cut_short)
        else:
            passed = not failing and "[no tests to run]" not in summary[3]
            yield Tally(int(passed), int(failing), 0, failures, cut_short)


def _from_events(text: str) -> str:
    """The text that the events of `go test -json` carry, one package after another."""
    packages: dict[str, list[str]] = {}
    for line in re.findall(r'^\{".*"Action":"output".*\}$', text, re.MULTILINE):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        packages.setdefault(str(event.get("Package")), []).append(str(event.get("Output", "")))
    return "".join(piece for pieces in packages.values() for piece in pieces)


def cargo(text: str) -> Iterator[Tally]:
    # Cargo stops at the first target that fails, unless it has --no-fail-fast; doctests come last.
    went_on = re.search(r"^error: (\d+ targets? failed|doctest failed)", text, re.MULTILINE)
    broke = bool(_CARGO_BROKE.search(text))
    starts = list(_CARGO_START.finditer(text))
    for start, end in zip(starts, [*(later.start() for later in starts[1:]), len(text)], strict=False):
        body = text[start.end() : end]
        rivals = [counts(summary) for summary in _CARGO_RESULT.findall(body)]
        if not rivals:
            if "test result: " in text or "Running " in text:
                yield Tally(0, 0, 0, cut_short=True)
            continue
        number = min(rivals, key=lambda summary: summary.get("passed", 0))
        lines = "".join(_CARGO_FAILURES.findall(body)[-1:]).splitlines()
        failures = distinct(re.sub(r" \(line \d+\)", "", line.strip()) for line in lines)
        failed = number.get("failed", 0)
        passed = min(number.get("passed", 0), int(start[1]))
        yield Tally(passed, failed, number.get("ignored", 0), failures, broke or bool(failed and not went_on))
