"""Dotted paths into JSON of any shape, such as `error.data.message`."""

import json
from collections.abc import Iterable


def parse(text: str | bytes) -> dict[str, object] | None:
    """The JSON object that some text is, if it is one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def texts(document: object, paths: Iterable[str]) -> list[str]:
    """The values at some paths, as text. A path goes through every item of a list, and `*` is any key."""
    found = [value for path in paths for value in _at(document, path.split("."))]
    return [value if isinstance(value, str) else json.dumps(value) for value in found]


def numbers(document: object, paths: Iterable[str]) -> list[float]:
    found = []
    for text in texts(document, paths):
        try:
            found.append(float(text))
        except ValueError:
            continue
    return [number for number in found if 0 <= number < float("inf")]


def _at(value: object, keys: list[str]) -> list[object]:
    if isinstance(value, list):
        return [found for item in value if not isinstance(item, list) for found in _at(item, keys)]
    if not keys:
        return [] if value is None else [value]
    if not isinstance(value, dict):
        return []
    children = value.values() if keys[0] == "*" else [value.get(keys[0])]
    return [found for child in children for found in _at(child, keys[1:])]
