"""Manifests that many tools share, as flat tables of dotted keys."""

import configparser
import json
import tomllib
from collections.abc import Iterator
from typing import Any

KINDS = {"pyproject.toml": "py", "setup.cfg": "ini", "tox.ini": "ini", "package.json": "js", "Cargo.toml": "rs"}


def load(name: str, text: str) -> dict[str, Any] | None:
    """The content of a TOML, JSON or INI file, or None if it is malformed."""
    try:
        if name.endswith(".json"):
            content = json.loads(text or "{}")
            return content if isinstance(content, dict) else None
        if name.endswith((".cfg", ".ini")):
            parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
            parser.read_string(text)
            return {section: dict(parser[section]) for section in parser.sections()}
        return tomllib.loads(text)
    except (ValueError, configparser.Error, RecursionError, AttributeError):
        return None


def flatten(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Each leaf by its dotted key. An empty table is a leaf, since its mere presence can configure a tool."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {f"{index}": item for index, item in enumerate(value)}
    if isinstance(value, dict) and value and key.count(".") < 50:
        for name, item in value.items():
            yield from flatten(item, f"{key}.{name}" if key else name)
    elif key:
        yield key, value
