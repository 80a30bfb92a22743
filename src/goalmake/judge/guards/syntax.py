"""Source code as trees: Python through `ast`, and JavaScript, Go and Rust as tokens nested by their brackets."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_COMMON = r"(?P<space>\s+)|(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))"
_REST = r"(?P<word>[\w$]+)|(?P<mark>=>|->|::|[=!]==?|[<>:]=|\.\.\.|.)"
_DOUBLE, _SINGLE = r'"(?:[^"\\\n]|\\.)*+"', r"'(?:[^'\\\n]|\\.)*+'"
_STRINGS = {
    "javascript": rf"{_DOUBLE}|{_SINGLE}|`(?:[^`\\$]|\\.|\$\{{(?:[^{{}}`]|`[^`]*`|\{{[^{{}}]*\}})*+\}}|\$)*+`",
    "go": rf"{_DOUBLE}|{_SINGLE}|`[^`]*`",
    "rust": r"""b?r(?P<hashes>\#*)".*?"(?P=hashes)|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.[^']{0,8})'""",
}
_REGEX = re.compile(r"/(?![/*>])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_BEFORE_REGEX = frozenset(("", "return", "=>", *"=,:;!&|?"))
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DEEPEST = 100


@dataclass
class Token:
    """A word, mark or string; or an opening bracket, with all that it encloses."""

    text: str
    kind: str
    starts_line: bool = False
    inside: "list[Token]" = field(default_factory=list)
    comments: list[str] = field(default_factory=list)  # Those directly within the bracket.


def python(source: str) -> ast.Module | None:
    """The module, or None if this Python cannot parse it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # As bytes, so that a `coding:` line means to us what it means to the interpreter.
            return ast.parse(source.encode("utf-8", "surrogateescape"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def tokens(source: str, language: str) -> list[Token]:
    scanner = re.compile(rf"{_COMMON}|(?P<string>{_STRINGS[language]})|{_REST}", re.DOTALL)
    stack, position, fresh = [Token("", "group")], 0, True
    while match := scanner.match(source, position):
        text, kind, siblings = match[0], match.lastgroup or "", stack[-1].inside
        may_be_regex = text == "/" and language == "javascript" and (not siblings or siblings[-1].text in _BEFORE_REGEX)
        if may_be_regex and (regex := _REGEX.match(source, position)):
            text, kind = regex[0], "regex"
        elif language == "rust" and text.startswith("/*"):
            text = _nested_comment(source, position)
        position += len(text)
        if kind in ("space", "comment"):
            fresh = fresh or "\n" in text
            stack[-1].comments += [text] if kind == "comment" else []
            continue
        if text in _CLOSERS and len(stack) < _DEEPEST:
            siblings.append(Token(text, "group", fresh))
            stack.append(siblings[-1])
        elif text == _CLOSERS.get(stack[-1].text):
            stack.pop()
        else:
            siblings.append(Token(text, kind, fresh))
        fresh = False
    return stack[0].inside


def _nested_comment(source: str, start: int) -> str:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return source[start : mark.end()]
    return source[start:]


def spell(code: Sequence[Token]) -> str:
    """The code on one line, without what formatters vary: quotes, semicolons, last commas and `(x) =>`."""
    words = []
    for index, token in enumerate(code):
        following = code[index + 1].text if index + 1 < len(code) else ""
        if token.text == "(" and following == "=>" and len(token.inside) == 1:
            words.append(spell(token.inside))
        elif token.kind == "group":
            words.append(f"{token.text} {spell(token.inside)} {_CLOSERS[token.text]}")
        elif token.kind == "string" and token.text[0] in "'\"":
            words.append('"' + re.sub(r"""\\(['"])|(\\.)""", r"\1\2", token.text[1:-1]) + '"')
        elif token.text != ";" and (token.text != "," or following):
            words.append(token.text)
    return " ".join(words)


def walk(code: Sequence[Token]) -> Iterator[tuple[str, Token]]:
    """Every token at any depth, with the text of the one before it."""
    for index, token in enumerate(code):
        yield code[index - 1].text if index else "", token
        yield from walk(token.inside)


def bare(code: Sequence[Token]) -> str:
    """The code with its strings emptied, for patterns that must not match inside them."""
    return " ".join(
        f"{token.text} {bare(token.inside)} {_CLOSERS[token.text]}"
        if token.kind == "group"
        else '""'
        if token.kind in ("string", "regex")
        else token.text
        for token in code
    )


def split(code: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in code:
        if token.text == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]
