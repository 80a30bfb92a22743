"""Markdown's structure: sections, fenced blocks, and quoting that keeps text as text."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it.token import Token

_BOLD = 7  # The level of a bold line that stands for a heading.
_BOLD_LINE = re.compile(r"\s*\*\*[^*]{1,100}\*\*:?\s*")
_ASIDE = re.compile(r"(?<=[^\W\d])[*_]*(?: ?[(:]| [\u2013\u2014-] ).*")


class _Heading(NamedTuple):
    title: str
    level: int
    line: int
    body: int  # The line after it.


def tokens(text: str, *, inline: bool = True) -> "list[Token]":
    """Without `inline`, only blocks are parsed, which halves the time and keeps it linear."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return (parser if inline else parser.disable("inline")).parse(text)


def section(text: str, title: str) -> str | None:
    """What stands under the first heading with this title, down to the next one of its level."""
    return next(iter(sections(text, title)), None)


def sections(text: str, title: str) -> list[str]:
    """What stands under each heading with this title, which may have an aside. Failing those, bold lines count."""
    lines, headings = re.split(r"\r\n?|\n", text), list(_headings(text))
    titled = [each for each in headings if _words(title) in (_words(each.title), _words(_ASIDE.sub("", each.title)))]
    found: list[str] = []
    end = 0
    for heading in [each for each in titled if each.level < _BOLD] or titled:
        if heading.line >= end:
            later = (each.line for each in headings if each.line > heading.line and each.level <= heading.level)
            end = next(later, len(lines))
            found.append("\n".join(lines[heading.body : end]).strip("\n"))
    return found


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


def _headings(text: str) -> Iterator[_Heading]:
    for token, inline in pairwise(tokens(text, inline=False)):
        if token.map and token.type == "heading_open":
            yield _Heading(inline.content, int(token.tag[1]), *token.map)
        elif token.map and token.type == "paragraph_open" and not token.level:
            for number, line in enumerate(inline.content.split("\n"), token.map[0]):
                if _BOLD_LINE.fullmatch(line):
                    yield _Heading(line, _BOLD, number, number + 1)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", title.casefold())
