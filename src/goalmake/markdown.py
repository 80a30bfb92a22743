"""Markdown's structure: sections, fenced blocks, and quoting that keeps text as text."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.token import Token


def tokens(text: str, *, inline: bool = True) -> "list[Token]":
    """Without `inline`, only blocks are parsed, which halves the time and keeps it linear."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return (parser if inline else parser.disable("inline")).parse(text)


def section(text: str, title: str) -> str | None:
    """What stands under the first heading with this title, down to the next one of its level."""
    lines = re.split(r"\r\n?|\n", text)
    parsed = tokens(text)
    start, level = None, ""
    for index, token in enumerate(parsed):
        if token.type != "heading_open" or token.map is None:
            continue
        if start is not None and token.tag <= level:
            return "\n".join(lines[start : token.map[0]]).strip("\n")
        if start is None and _words(parsed[index + 1].content) == _words(title):
            start, level = token.map[1], token.tag
    return None if start is None else "\n".join(lines[start:]).strip("\n")


def fenced_blocks(text: str, *languages: str) -> list[str]:
    fences = (token for token in tokens(text) if token.type == "fence")
    return [token.content for token in fences if token.info.strip().lower().partition(" ")[0] in languages]


def fence(text: str, language: str = "") -> str:
    """A fenced block that nothing in the text can close."""
    ticks = "`" * max(3, _longest_ticks(text) + 1)
    return f"{ticks}{language}\n{text.strip(chr(10))}\n{ticks}"


def code(text: object) -> str:
    """An inline code span, on one line."""
    line = " ".join(str(text).splitlines())
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def cell(text: object) -> str:
    """Text on one line that stays inside its table cell and makes no link or tag."""
    return re.sub(r"([\\|\[`]|<(?=[A-Za-z/!?]))", r"\\\1", " ".join(str(text).split()))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", title.casefold())
