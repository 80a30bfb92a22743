"""Units of time and size, so that `900 ms` and `1.2 s` can be compared."""

_TIME = {
    "ns nsec nsecs nanosecond nanoseconds": 1,
    "us \u00b5s \u03bcs usec usecs microsecond microseconds": 10**3,
    "ms msec msecs millis millisecond milliseconds": 10**6,
    "s sec secs second seconds": 10**9,
    "m min mins minute minutes": 60 * 10**9,
    "h hr hrs hour hours": 3600 * 10**9,
}
_SIZE = {
    "b byte bytes": 1,
    "kb kilobyte kilobytes kbytes": 1000,
    "mb megabyte megabytes": 1000**2,
    "gb gigabyte gigabytes": 1000**3,
    "tb terabyte terabytes": 1000**4,
    "kib ki": 1024,
    "mib mi": 1024**2,
    "gib gi": 1024**3,
    "tib ti": 1024**4,
}
_ANY_CASE = {
    name: (kind, size)
    for kind, table in (("time", _TIME), ("size", _SIZE), ("share", {"% percent": 1}))
    for names, size in table.items()
    for name in names.split()
}
# As `du -h` and `ls -h` print sizes. Case matters here, since "m" is minutes.
_EXACT = {letter: ("size", 1024**power) for power, letter in enumerate("KMGT", 1)} | {"k": ("", 1000), "": ("", 1)}


def known(unit: str) -> bool:
    """Whether a word after a number is its unit ("ms", "req/s") and not just what was counted ("errors")."""
    top, _, bottom = unit.partition("/")
    return top in _EXACT or top.lower() in _ANY_CASE or _scale(bottom)[0] == "time"


def convert(value: float, unit: str, into: str) -> float | None:
    """The value in another unit, or None if the two measure different things."""
    if unit == into:
        return value
    (top, bottom), (new_top, new_bottom) = (map(_scale, name.partition("/")[::2]) for name in (unit, into))
    if (top[0], bottom[0]) != (new_top[0], new_bottom[0]):
        return None
    return float(f"{value * (top[1] * new_bottom[1]) / (new_top[1] * bottom[1]):.15g}")


def _scale(name: str) -> tuple[str, int]:
    return _EXACT.get(name) or _ANY_CASE.get(name.lower()) or (name.lower(), 1)
