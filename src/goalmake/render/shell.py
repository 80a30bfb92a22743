"""Text inside shell commands. It travels in variables, so the shell never parses it, however it is quoted."""

import re
import shlex

_SLOT = re.compile("\0([0-9]+)\0")
_TOKEN = re.compile(r"""\0[0-9]+\0|\\[^\0]|\$\(|<<-?[ ]*\w+|.""", re.DOTALL)


class Trusted(str):
    """A value that was declared a command, and goes into a script as it is."""

    __slots__ = ()


class Script:
    """Collects the values that a template prints, then binds them to the rendered command."""

    def __init__(self) -> None:
        self._values: list[str] = []

    def slot(self, value: object) -> str:
        if isinstance(value, Trusted):
            return value
        if isinstance(value, list | tuple):
            return " ".join(map(self.slot, value))
        text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        self._values.append(_SLOT.sub(lambda slot: self._literal(slot[1]), text).replace("\0", ""))
        return f"\0{len(self._values) - 1}\0"

    def bind(self, rendered: str) -> str:
        if not self._values:
            return rendered
        assignments = [f"goalmake_{index}={shlex.quote(value)}\n" for index, value in enumerate(self._values)]
        return "".join([*assignments, *_expansions(rendered)])

    def _literal(self, index: str) -> str:
        return self._values[int(index)] if int(index) < len(self._values) else ""


def _expansions(rendered: str) -> list[str]:
    """The command, with each slot expanded as one word in the way that the quotes around it need."""
    pieces, inside = [], [""]
    here_document = ""
    for line in rendered.splitlines(keepends=True):
        if here_document:
            here_document = "" if line.strip() == here_document else here_document
            pieces.append(_SLOT.sub(r"${goalmake_\1}", line))
            continue
        for found in _TOKEN.finditer(line):
            token = found[0]
            if token == "#" and inside[-1] not in ("'", '"') and line[: found.start()][-1:] in " \t;":
                pieces.append(_SLOT.sub("", line[found.start() :]))
                break
            if slot := _SLOT.fullmatch(token):
                variable = f"${{goalmake_{slot[1]}}}"
                token = {'"': variable, "'": f"'\"{variable}\"'"}.get(inside[-1], f'"{variable}"')
            elif token.startswith("<<") and inside[-1] not in ("'", '"'):
                here_document = token.lstrip("<- ")
            else:
                _track(token, inside)
            pieces.append(token)
    return pieces


def _track(token: str, inside: list[str]) -> None:
    if token == inside[-1] or (inside[-1] == "'" and token == "\\'"):
        inside.pop()
    elif inside[-1] != "'" and token == "$(":
        inside.append(")")
    elif token in ("'", '"') and inside[-1] not in ("'", '"'):
        inside.append(token)
