"""registry/guards.yaml, read once."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from goalmake import documents, resources
from goalmake.judge.guards.patterns import Patterns


@dataclass(frozen=True)
class Tool:
    name: str
    words: tuple[str, ...]
    always: bool
    files: tuple[str, ...]
    sections: tuple[str, ...]
    reads: tuple[str, ...]
    silencers: str
    skips: tuple[str, ...]

    def examines(self, path: str) -> bool:
        return self.reads == ("*",) or path.endswith(self.reads)


@cache
def _registry() -> dict[str, documents.Node]:
    return documents.load(resources.BUNDLED / "registry/guards.yaml").mapping()


@cache
def words(name: str) -> tuple[str, ...]:
    return tuple(_registry()[name].text().split())


@cache
def paths(name: str) -> Patterns:
    return Patterns(words(name))


@cache
def tools() -> tuple[Tool, ...]:
    def tool(name: str, fields: dict[str, str]) -> Tool:
        lists = {key: tuple(fields.get(key, "").split()) for key in ("files", "sections", "reads", "skips")}
        named = tuple(fields.get("words", name).split())
        return Tool(name, named, "always" in fields, silencers=fields.get("silencers", ""), **lists)

    return tuple(tool(name, node.plain()) for name, node in _registry()["tools"].mapping().items())


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(_registry()[name].text())


def in_play(seen: Collection[str]) -> list[Tool]:
    return [tool for tool in tools() if any(word in seen for word in tool.words)]


@cache
def tricks(language: str) -> dict[str, re.Pattern[str]]:
    """Patterns by what they do. A folded line of YAML leaves a space before the | that starts the next."""
    found = _registry()["tricks"].mapping()[language].plain()
    return {deed: re.compile(text.replace(" |", "|"), re.MULTILINE) for deed, text in found.items()}
