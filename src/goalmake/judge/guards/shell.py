"""Shell text as a list of simple commands. It is a reading for guards, and forgives what it cannot parse."""

import re
import shlex
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""(?P<skip>[ \t]+|\\\n|\#[^\n]*)|(?P<redirect>\d*(?:<<<|<<-?|>>|[<>]&?|&>)(?!\())|(?P<end>[;&|()\n]|[<>](?=\())"""
    r"""|(?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*+"|\\.|[^\s;&|()<>])++)""",
    re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_VARIABLE = re.compile(r"\$\{(\w+)(?::?[-=]([^{}]*))?\}|\$(\w+)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_KEYWORDS = frozenset(("if", "then", "else", "elif", "do", "while", "until", "!", "{", "export", "local", "readonly"))
_HEREDOC = re.compile(r"""<<-? ?['"\\]?(\w+)['"]?(.*)\n((?:.*\n)*?)[ \t]*\1$""", re.MULTILINE)
# Lists and the patterns of `case` look like commands, and are none.
_NOT_COMMANDS = re.compile(r"(?<=\w=)\([^()]*\)|(?:(?<=;;)|(?<=\sin)\s)\s*+[^\s();]++(?: *\| *[^\s();]++)*\)")
STDIN = "<"  # Stays in a command, before the file that it reads.


def commands(text: str) -> Iterator[list[str]]:
    """Each command's words, without leading assignments. What `$(...)` runs comes first, and leaves `$_` behind."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    text = _HEREDOC.sub(lambda here: f" -c {shlex.quote(here[3])} {here[2]}", text)
    text = re.sub(r"\bcat (\S+) *\| *((?:ba)?sh|python3?|node)\b", r"\2 \1", text)
    for _ in range(4):
        for dollar, backticks in _SUBSTITUTION.findall(text):
            yield from commands(dollar or backticks)
        text = _SUBSTITUTION.sub("${_}", text)
    variables: dict[str, str] = {}
    for raw in _split(_NOT_COMMANDS.sub(";", text)):
        words = [part for word in raw for part in _expand(word, variables)]
        if words[:1] == ["for"] and len(words) > 3:
            variables[words[1]] = words[3]
            continue
        while words and (words[0] in _KEYWORDS or _ASSIGNMENT.fullmatch(words[0])):
            if assignment := _ASSIGNMENT.fullmatch(words.pop(0)):
                variables[assignment[1]] = assignment[2][:2000]
        if words:
            yield words


def _split(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    redirect = ""
    for token in _TOKEN.finditer(text + "\n"):
        if token.lastgroup == "end":
            yield words
            words, redirect = [], ""
        elif token.lastgroup == "redirect":
            redirect = token[0]
        elif token.lastgroup == "word":
            words += [STDIN, token[0]] if redirect == STDIN else [] if redirect else [token[0]]
            redirect = ""


def _expand(word: str, variables: dict[str, str]) -> list[str]:
    text = _QUOTED.sub(lambda part: part[1] or part[3] or re.sub(r'\\(["\\$])', r"\1", part[2] or ""), word)
    text = _VARIABLE.sub(lambda use: variables.get(use[1] or use[3]) or use[2] or use[0], text)
    return text.split() if _VARIABLE.fullmatch(word) else [text]
