"""The `Verdict:` line with which an agent ends its reply."""

import re
from collections.abc import Sequence

APPROVED, CHANGES_REQUIRED = "APPROVED", "CHANGES REQUIRED"
READY, QUESTION = "READY", "QUESTION"
BLOCKED, PARTIAL = "BLOCKED", "PARTIAL"

_VERDICTS = "|".join((APPROVED, CHANGES_REQUIRED, READY, QUESTION, BLOCKED, PARTIAL))
_LINE = re.compile(rf"(?:#+ |- )?[*_`]*Verdict[*_]*:[*_` ]*({_VERDICTS})(?![a-z])(.*)", re.IGNORECASE)
_CHOICE = re.compile(r"(?:#+ |- )?(?:[*_`]*Choice[*_]*:)?[*_` ]*(.*?)[*_`. ]*", re.IGNORECASE)


def split(reply: str) -> tuple[str, str | None]:
    """The reply without its verdict, and the verdict. One that lets work go on counts only bare, on the last line."""
    lines = reply.strip().splitlines()
    for index in reversed(range(len(lines))):
        if found := _LINE.fullmatch(lines[index].strip()):
            verdict, remark = found[1].upper(), found[2].strip("*_`.:- ")
            is_last = index == len(lines) - 1
            if verdict in (APPROVED, READY) and (remark or not is_last):
                break
            if not is_last and (found[1] != verdict or found[0].startswith("-")):
                continue  # Prose that happens to have the word.
            return "\n".join([*lines[:index], remark, *lines[index + 1 :]]).strip(), verdict
    return reply.strip(), None


def choice(reply: str, choices: Sequence[str]) -> tuple[str, str | None]:
    """The reply without its last line, `Choice: WORD` or the word alone, and the one of the choices that it names."""
    rest, _, last = reply.strip().rpartition("\n")
    found = _CHOICE.fullmatch(last.strip())
    chosen = next((each for each in choices if found and each.casefold() == found[1].casefold()), None)
    return rest.strip() if chosen else reply, chosen
