"""The files that a piece of Markdown lists, whether as bullets, a table, a block or a sentence.

A line names the files that it starts with. Those in the reason that follows are only mentioned.
"""

import re
from collections.abc import Collection, Iterator

from goalmake import markdown

_WORD = re.compile(r"`+([^`]+)`+|\[`?([^\]`]+)`?\]\([^)]*\)|([^\s`,;]+)")  # A code span, a link, or a plain word.
_PATH = re.compile(r"[^\s:()=<>]*(?:/|/\*+|[\w*\]]\.[A-Za-z]\w*)|\.\w[\w.-]+")
_NOT_PATHS = ("e.g", "i.e")
_PLACE_IN_FILE = re.compile(r"(?:::|:\d|#L\d).*")
_TICK_BOX = re.compile(r"^\[[ xX]\]\s*")
_NOTHING = re.compile(r"[\W_]*(?:none|nothing|n/a|no (?:\w+ )?files?)(?![a-z]|[./_-]+[a-z])", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:no|not|none|never|nothing|without|unchanged|untouched|cannot)\b|n't\b", re.IGNORECASE)
_NECESSITY = re.compile(r"(?:\bcannot|\bnot|n't)\b[^.:;]{0,60}\bwithout\b", re.IGNORECASE)  # Two denials.
_LEFT_ALONE = re.compile(
    r"\W*(?:(?:is|are|stays?|remains?|must|should|will|may|needs?|do|does|be|left|keep|kept|leave|it) )*"
    r"(?:no changes?|unchanged|untouched|alone|as.is|read.only|not (?:be |need )?(?:change|touch|modif|edit))",
    re.IGNORECASE,
)


def listed_files(text: str, existing: Collection[str]) -> list[str]:
    """Paths from the repository's top. `existing` tells a file with a plain name, such as Makefile, from a word."""
    found: list[str] = []
    closed = None  # The depth of a line under which nothing counts: it named a file, or said what may not change.
    for depth, line in _lines(text):
        if not found and depth <= 1 and _NOTHING.match(line) and ":" not in line.rstrip()[-1:]:
            return []
        if closed == depth == 0 and (word := _WORD.match(line)) and _as_path(word, existing):
            depth = 1  # A path on a line of its own belongs to the denial above it.
        if closed is None or depth <= closed:
            paths = _named(line, existing)
            found += paths
            closed = depth if (paths and depth) or (not paths and _denies(line)) else None
    return list(dict.fromkeys(found))


def pattern(path: str) -> str:
    """The gitignore pattern for this path alone. Only `*` keeps its meaning."""
    escaped = re.sub(r"[\\?\[\]]", r"\\\g<0>", path)
    return escaped if "/" in path.rstrip("/") and path[0] not in "!#" else f"/{escaped}"


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each bullet, table row and other line, with its depth in lists. Rows and a block's lines count as bullets."""
    depth = 0
    row: list[str] | None = None
    for token in markdown.tokens(text, inline=False):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type == "tr_open":
            row = []
        elif token.type == "tr_close":
            yield depth + 1, ": ".join(row or ())
            row = None
        elif token.type == "inline" and row is not None:
            row.append(token.content)
        elif token.type == "inline" and depth:
            yield depth, _TICK_BOX.sub("", token.content.replace("\n", " "))
        elif token.type in ("inline", "fence", "code_block"):
            yield from ((depth + (token.type != "inline"), line) for line in token.content.splitlines())


def _named(line: str, existing: Collection[str]) -> list[str]:
    paths: list[str] = []
    for word in _WORD.finditer(line):
        if word[3] and not word[3].strip("*_"):  # The emphasis around a code span.
            continue
        if path := _as_path(word, existing):
            if not paths and _denies(line[: word.start()]):
                return []
            paths.append(path)
            if _LEFT_ALONE.match(line[word.end() :]):
                return []
            if word[0].rstrip("*_").endswith((":", ".")):
                break
        elif paths and word[0] not in ("and", "&", "+"):
            break
    return paths


def _denies(words: str) -> bool:
    return bool(_DENIAL.search(_NECESSITY.sub("", words)))


def _as_path(word: re.Match[str], existing: Collection[str]) -> str | None:
    quoted = word[1] or word[2]
    text = quoted.strip() if quoted else re.sub(r"^(\*\*|[*_])(.+?):?\1$", r"\2", word[3].rstrip(":.")).strip("\"'()")
    path = _PLACE_IN_FILE.sub("", text).removeprefix("./").lstrip("/")
    if path in existing or (quoted and any(other.startswith(f"{path}/") for other in existing)):
        return path
    return path if _PATH.fullmatch(path) and path not in _NOT_PATHS and ".." not in path.split("/") else None
