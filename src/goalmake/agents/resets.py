"""When a limit lifts, read from the sentence that announces it."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_CUE = re.compile(r"\b(?:resets?|try again|retry|regain access|refreshe[sd]|renews?|until)\b", re.IGNORECASE)
_EPOCH = re.compile(r"\|(\d{10})\b|resets?_?at\W{1,4}(\d{10})\b", re.IGNORECASE)
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_DURATION = re.compile(rf"\W*(?:in|after) (?:about |~)?((?:{_AMOUNT}(?:,? and |,? )?)+)", re.IGNORECASE)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMED_DAY = re.compile(rf"\b(?:tomorrow|{'|'.join(_WEEKDAYS)})\b", re.IGNORECASE)
# Hours east of UTC. Others, such as CST and IST, stand for several zones.
_ABBREVIATIONS = {"UTC": 0, "GMT": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4}
_ABBREVIATIONS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_DATES = (
    re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)T?"),
    re.compile(r"\b(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4})"),
    re.compile(
        rf"(?<![\d:])(?P<day>\d\d?) (?P<month>{'|'.join(_MONTHS)})[a-z]*\b(?:,? (?P<year>\d{{4}}))?", re.IGNORECASE
    ),
    re.compile(
        rf"\b(?P<month>{'|'.join(_MONTHS)})[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:,? (?P<year>\d{{4}}))?",
        re.IGNORECASE,
    ),
)
_CLOCK = re.compile(
    r"\b(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m\b)(?::(?P<minute>\d\d)(?::[\d.]+)?)?"
    r"(?:\s?(?P<half>[ap])m\b)?(?: ?(?:UTC|GMT)?(?P<offset>[+-]\d\d:?\d\d\b)| \(?(?P<zone>(?-i:[A-Z]{2,3}T|UTC))\b)?",
    re.IGNORECASE,
)
_ZONE = re.compile(r"\((\w+(?:/[\w+-]+)+)\)")
_JUST_PASSED = timedelta(minutes=10)


def find(words: str, now: float, local: str = "UTC") -> float | None:
    """The reset time that `words` give, if any. `local` is the zone in which the CLI ran."""
    if found := _EPOCH.search(words):
        return float(found[1] or found[2])
    for cue in _CUE.finditer(words):
        rest = words[cue.end() : cue.end() + 100].partition("\n")[0]
        if found := _DURATION.match(rest):
            amounts = re.findall(_AMOUNT, found[1].lower())
            return now + sum(float(count) * (0.001 if unit == "ms" else _UNITS[unit[0]]) for count, unit in amounts)
        try:
            if moment := _moment(rest, now, local):
                return moment.timestamp()
        except (ValueError, KeyError, OSError, OverflowError):  # No such date, or a zone that this machine lacks.
            continue
    return None


def _moment(text: str, now: float, local: str) -> datetime | None:
    day = next(filter(None, (pattern.search(text) for pattern in _DATES)), None)
    clock = _CLOCK.search(text[day.end() :] if day else text)
    if not day and not clock:
        return None
    present = datetime.fromtimestamp(now, _zone(text, clock, local))
    dates = _dates(day, present.year) if day else _days_near(present.date(), text)
    moments = [datetime.combine(each, _time(clock), present.tzinfo) for each in dates]
    # What is left out (the day, or the year) is whichever comes next; a date may be stale by longer than a time.
    earliest = present - (timedelta(days=180) if day else _JUST_PASSED)
    moment = next((moment for moment in moments if moment > earliest), moments[-1])
    return moment + timedelta(minutes=1) if clock else moment  # CLIs drop the seconds.


def _days_near(today: date, text: str) -> list[date]:
    word = found[0].lower() if (found := _NAMED_DAY.search(text)) else ""
    if word in _WEEKDAYS:
        ahead = (_WEEKDAYS.index(word) - today.weekday()) % 7
        return [today + timedelta(days=days) for days in (ahead, ahead + 7)]
    return [today + timedelta(days=days) for days in ((1,) if word else (-1, 0, 1))]


def _dates(found: re.Match[str], this_year: int) -> list[date]:
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"].lower()) + 1
    years = [int(found["year"])] if found["year"] else [this_year - 1, this_year, this_year + 1]
    return [date(year, month, 1) + timedelta(days=int(found["day"]) - 1) for year in years]


def _time(clock: re.Match[str] | None) -> time:
    if clock is None:
        return time()
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "p" else 0)
    return time(hour, int(clock["minute"] or 0))


def _zone(text: str, clock: re.Match[str] | None, local: str) -> tzinfo:
    if clock and clock["offset"]:
        return datetime.strptime(clock["offset"], "%z").tzinfo or UTC
    if named := _ZONE.search(text):
        return ZoneInfo(named[1])
    if clock and clock["zone"]:
        return timezone(timedelta(hours=_ABBREVIATIONS[clock["zone"]]))
    return UTC if local == "UTC" or re.search(r"\b(UTC|GMT)\b|\dZ\b", text) else ZoneInfo(local)
