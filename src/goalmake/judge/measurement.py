"""Reading one number from a criterion's output, or saying why that cannot be done."""

import math
import re
from collections import deque
from dataclasses import dataclass
from itertools import islice

from goalmake.errors import Refused
from goalmake.judge import terminal, units

_DIGITS = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
# Digits that belong to a word (py311, utf-8), a version (1.2.3) or a hash (3fa9c) are no number.
_NUMBER = re.compile(
    rf"(?<![\w.])(?<![^\W\d]-)(?>[-+]?{_DIGITS})(?!\.[0-9]|(?:st|nd|rd|th)\b)(?=[^\W\d_]{{0,12}}+(?!\w))"
)
_DURATION = re.compile(
    r"(?<![\w.])(?=[0-9]{1,6}(?:h|m|min) ?[0-9])(?:([0-9]{1,6})h ?)?(?:([0-9]{1,6})m(?:in)? ?)?"
    r"(?:([0-9]{1,6}(?:\.[0-9]{1,12})?) ?s)?(?<=[msn])\b"
)
_UNIT = re.compile(r"([ \t\xa0]{0,4})(%|[^\W\d_]{1,12}(?:/[^\W\d_]{1,12})?(?!\w))")
_GROUPED = re.compile(r"(?<!\w)[0-9]++[,_'\u202f][0-9]")
_NOT_FINITE = re.compile(r"(?<![\w/.])(?:nan|inf|infinity)(?![\w/])|\u221e", re.IGNORECASE)
_NOT_FOUND = re.compile(r"^(?:/bin/)?sh: (?:(?:line )?\d+: )?(\S+): (?:command )?not found$", re.MULTILINE)
_LONG_LINE, _WINDOW, _STRIDE = 5000, 512, 320
_ONLY_WARNS = (
    "If the tool prints no number once nothing is left, make it fail on a finding, "
    "as `-D warnings` or `--max-warnings 0` does. That reads as 0."
)
PROVIDE = "It runs in a clean checkout: commit what it needs, or install that with setup in goalmake.yaml."
_PICK = "Pick the number with metric=, a regular expression such as metric='Found (\\d+)'."


@dataclass(frozen=True)
class Reading:
    value: float
    unit: str = ""


@dataclass(frozen=True)
class Baseline:
    """How the criterion ended before any attempt, and the unit in which it spoke."""

    code: int
    unit: str = ""


class Unreadable(Exception):
    """The criterion ran, but gave no number that can be trusted."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy


def compile_metric(text: str) -> re.Pattern[str]:
    """The pattern of `metric=`. Its one group, or else the whole match, is the number."""
    remedy = "Give a regular expression with one group around the number, such as metric='Found (\\d+)'."
    try:
        pattern = re.compile(text, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise Refused(f"not a regular expression: {error}.", place="metric", remedy=remedy) from None
    if pattern.groups > 1:
        remedy = "Keep the one around the number, and write the others as (?:...)."
        raise Refused(f"the pattern has {pattern.groups} groups.", place="metric", remedy=remedy)
    if not text.strip():
        raise Refused("the pattern is empty.", place="metric", remedy=remedy)
    return pattern


def read(
    code: int | None, stdout: str, stderr: str, metric: re.Pattern[str] | None, baseline: Baseline | None
) -> Reading:
    """The measurement, in the baseline's unit. `baseline` is None while the baseline itself is taken."""
    _check_exit(code, baseline)
    stdout = _normal(stdout)
    if metric:
        reading = _by_metric(stdout, metric) or _by_metric(_normal(stderr), metric)
    else:
        reading = _only_number(_last_line(stdout))
    if reading is None:
        if baseline and baseline.code != 0 and code == 0:
            _check_finite(_last_line(stdout))
            return Reading(0.0, baseline.unit)
        unreadable = _no_number(stdout, metric, baseline_code=None if baseline else code)
        if baseline and metric and code == 0:
            unreadable.remedy = _ONLY_WARNS
        raise unreadable
    if baseline is None:
        return reading
    value = units.convert(reading.value, reading.unit, baseline.unit) if reading.value else 0.0
    if value is None or not math.isfinite(value):
        before = f"is in {baseline.unit}" if baseline.unit else "has no unit"
        problem = f"the criterion gave {show(reading.value, reading.unit)}, but the baseline {before}."
        raise Unreadable(problem, "Make it print one unit, or pick another number with metric=.")
    return Reading(value, baseline.unit)


def check_pipes(script: str, stderr: str) -> None:
    """A pipe exits as its last command does, so `lint | wc -l` would read as 0 where there is no `lint`."""
    for name in _NOT_FOUND.findall(stderr):
        if re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w./-])[^|;&\n]*\|(?!\|)", script):
            raise Unreadable(f"the criterion pipes from {name}, which was not found.", PROVIDE)


def show(value: float, unit: str = "") -> str:
    """A measurement for people: `3`, `1.25 s`, `80%`."""
    digits = f"{value:.0f}" if value == round(value, 0) and abs(value) < 1e15 else f"{value:.10g}"
    return f"{'0' if digits == '-0' else digits}{'' if unit in ('', '%') else ' '}{unit}"


def _check_exit(code: int | None, baseline: Baseline | None) -> None:
    remedy = "Try it with `goalmake measure`."
    if code is None:
        raise Unreadable("the criterion ran out of time.", "Make it faster, or raise its timeout.")
    if code in (126, 127):
        cause = "not found" if code == 127 else "not executable"
        raise Unreadable(f"the criterion exited with {code}: a command was {cause}.", PROVIDE)
    if baseline and code == baseline.code:
        return
    if code < 0 or 128 < code <= 192:
        raise Unreadable(f"the criterion was ended by signal {abs(code) % 128}.", remedy)
    if baseline and code not in (0, 1):
        problem = f"the criterion exited with {code}, and with {baseline.code} at the baseline, so its tool broke."
        raise Unreadable(problem, remedy)


def _normal(output: str) -> str:
    return terminal.plain(output).replace("\u2212", "-")


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()


def _by_metric(text: str, metric: re.Pattern[str]) -> Reading | None:
    match = _last_match(text, metric)
    if match is None:
        return None
    start, end = match.span(metric.groups)
    before, after = text[max(0, start - 2) : start], text[end : end + 40].partition("\n")[0]
    found = text[start:end]
    cut_left = start == match.start() and re.match(r"[0-9](\.[0-9]|,[0-9]{3}$)", before + found)
    cut_right = end == match.end() and re.match(r"\.[0-9]|,[0-9]{3}(?![0-9])|[eE][-+]?[0-9]", after)
    if cut_left or (cut_right and found[-1:].isdigit()):
        whole = text[max(0, start - 12) : end + 12]
        problem = f"metric matched {_quote(found)}, which is only part of a number in {_quote(whole)}."
        raise Unreadable(problem, "Let metric= take the whole number, as ([\\d.]+) does, and print it with no commas.")
    if reading := _only_number(found.strip(), after):
        return reading
    raise Unreadable(f"metric matched {_quote(found)}, which is not a number.", _PICK)


def _last_match(text: str, metric: re.Pattern[str]) -> re.Match[str] | None:
    def last(start: int, end: int, cut: bool) -> re.Match[str] | None:
        matches = (match for match in metric.finditer(text, start, end) if match.group(metric.groups))
        if cut:
            matches = (m for m in matches if (m.start() > start or not start) and (m.end() < end or end == len(text)))
        return next(iter(deque(matches, maxlen=1)), None)

    if max(map(len, text.split("\n"))) <= _LONG_LINE:
        return last(0, len(text), cut=False)
    # Ordinary patterns such as `.*took (\d+)` take quadratic time, so long lines are searched in overlapping pieces.
    windows = (last(max(0, end - _WINDOW), end, cut=True) for end in range(len(text), 0, -_STRIDE))
    return next(filter(None, windows), None)


def _only_number(text: str, after: str = "") -> Reading | None:
    """The one number in the text. Its unit may be in what comes `after`."""
    _check_finite(text)
    if _GROUPED.search(text):
        problem = f"{_quote(text)} is ambiguous: a separator between digits may mark thousands, decimals or a list."
        raise Unreadable(problem, "Print the number plainly, as in 1234.5, or pick one with metric=.")
    text = _DURATION.sub(_in_seconds, text)
    numbers = list(islice(_NUMBER.finditer(text), 2))
    if not numbers:
        return None
    if len(numbers) > 1:
        raise Unreadable(f"{_quote(text)} holds more than one number.", _PICK)
    value = float(numbers[0][0])
    if not math.isfinite(value):
        raise Unreadable(f"{_quote(text)} is too large a number.", _PICK)
    unit = _UNIT.match(text + after, numbers[0].end())
    return Reading(value + 0.0, unit[2] if unit and (not unit[1] or units.known(unit[2])) else "")


def _check_finite(text: str) -> None:
    if word := _NOT_FINITE.search(text):
        raise Unreadable(f"the criterion gave {word[0]}, which is not a finite number.", _PICK)


def _in_seconds(duration: re.Match[str]) -> str:
    hours, minutes, seconds = (float(part or 0) for part in duration.groups())
    return f"{3600 * hours + 60 * minutes + seconds:.12g}s"


def _no_number(stdout: str, metric: re.Pattern[str] | None, *, baseline_code: int | None) -> Unreadable:
    if metric:
        problem = f"metric '{metric.pattern}' matches nothing in the criterion's output."
        remedy = "Correct metric= so that it matches what the command prints."
    elif line := _last_line(stdout):
        problem, remedy = f"the criterion's last line, {_quote(line)}, holds no number.", _PICK
    else:
        problem, remedy = "the criterion printed nothing on stdout.", f"{_PICK} That also searches stderr."
    if baseline_code == 0:
        remedy = f"It exited with 0, so the goal may already be met. If it is not: {remedy[0].lower()}{remedy[1:]}"
    elif baseline_code and not stdout.strip():
        remedy = f"It exited with {baseline_code}, so it may not have started. {PROVIDE}\nIf it did start: {remedy}"
    return Unreadable(problem, remedy)


def _quote(text: str) -> str:
    short = text if len(text) <= 100 else f"{text[:50]}...{text[-50:]}"
    return f'"{" ".join(short.split())}"'
