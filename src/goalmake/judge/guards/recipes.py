"""The commands that make, just and scripts in Python or JavaScript go on to run."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence

from goalmake.judge.guards import syntax

_RULE = re.compile(r"^@?([^\s:=#][^:=#\n]*)::?(?![:=])([^\n]*)((?:\n(?:[ \t#][^\n]*)?(?=\n|$))*)", re.MULTILINE)
_JUST_RULE = re.compile(r"^@?([\w-]+)(?: [^:\n]*)?:(?!=)([^\n]*)((?:\n(?:[ \t][^\n]*)?(?=\n|$))*)", re.MULTILINE)
_SETTING = re.compile(r"^(?:export +)?(\w+) *[:?+]*= *(.*)$", re.MULTILINE)
_USE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_INCLUDE = re.compile(r"""^(?:-?include|sinclude|import\??) +['"]?([^'"\n]+)""", re.MULTILINE)
_LAUNCHERS = re.compile(r"run|call|check_call|check_output|Popen|system|popen|get(status)?output|run_path|exec[lv]p?")
_STRING = r"""(?:'[^'\n]*'|"[^"\n]*"|`[^`]*`)"""
_SPAWN = re.compile(
    rf"\b(?:exec|execFile|spawn|fork|execa)(?:Sync)?\(\s*({_STRING}|process\.execPath)(\s*,\s*\[[^\]]*)?"
)


def includes(makefile: str) -> list[str]:
    return [path for line in _INCLUDE.findall(makefile) for path in line.split()]


def of_targets(makefile: str, targets: Sequence[str], *, just: bool) -> Iterator[str]:
    """The recipe lines of these targets (or of the default one) and of all that they depend on."""
    text = makefile.replace("\\\n", " ")
    settings = {name: value.strip("\"' ") for name, value in _SETTING.findall(text)} | {"MAKE": "make"}
    for _ in range(3):
        text = _USE.sub(lambda use: settings.get(use[1] or use[2], f"${{{use[1] or use[2]}}}")[:500], text)
    yield from re.findall(r"\$\(shell ([^()]*)\)", text)
    rules = [(names.split(), *rest) for names, *rest in (_JUST_RULE if just else _RULE).findall(text)]
    first = [names[0] for names, _, _ in rules if names and not names[0].startswith(".")][:1]
    wanted = list(targets) or re.findall(r"^\.DEFAULT_GOAL *:?= *(\S+)", text, re.MULTILINE) or first
    for target in wanted:
        for names, needs, body in rules:
            if target in names or any("%" in name and target.endswith(name.rpartition("%")[2]) for name in names):
                prerequisites, _, inline = needs.partition(";")
                wanted += [name for name in prerequisites.split() if name not in wanted]
                for line in (inline, *body.splitlines()):
                    line = line.replace("$<", "".join(prerequisites.split()[:1])).replace("$$", "$")
                    yield line.strip().lstrip("@-+")


def of_settings(text: str) -> list[str]:
    """The commands in tox.ini, a Taskfile or pre-commit's settings."""
    text = re.sub(r"\{(toxinidir|tox_root)\}", ".", text).replace("{envpython}", "python")
    blocks = re.findall(r"^commands\w* *=(.*(?:\n[ \t].*)*)", text, re.MULTILINE)
    return blocks + re.findall(r"^ *(?:(?:- )?(?:entry|cmd): |- (?=\S+ \S))(.+)", text, re.MULTILINE)


def of_python(source: str) -> Iterator[str]:
    for node in ast.walk(syntax.python(source) or ast.Module([], [])):
        if isinstance(node, ast.List | ast.Tuple) and node.elts and _word(node.elts[0]) in ("python", "sh", "bash"):
            yield shlex.join(map(_word, node.elts))
        elif isinstance(node, ast.Call) and node.args:
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            if not _LAUNCHERS.fullmatch(name):
                continue
            words = [_word(part) for part in getattr(node.args[0], "elts", node.args)]
            yield f"python {words[0]}" if name == "run_path" else words[0] if len(words) == 1 else shlex.join(words)


def _word(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Attribute(attr="executable"):
            return "python"
        case ast.JoinedStr(values=parts):
            return "".join(map(_word, parts))
        case ast.FormattedValue(value=inner) | ast.Call(func=ast.Name(id="str"), args=[inner]):
            return _word(inner)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return f"{_word(left)}/{_word(right)}"
    return "${_}"


def of_javascript(source: str) -> Iterator[str]:
    for program, arguments in _SPAWN.findall(source):
        first = "node" if program == "process.execPath" else program[1:-1]
        yield f"{first} {shlex.join(word[1:-1] for word in re.findall(_STRING, arguments))}"


def imported(source: str, language: str) -> Iterator[str]:
    """The files, relative to a script, that its imports may mean."""
    if language == "javascript":
        for path in re.findall(r"""(?:from|import|require)\s*\(?\s*['"](\./[^'"]+)""", source):
            yield from (path + suffix for suffix in ("", ".js", ".ts", ".cjs", ".mjs"))
    for module, names in re.findall(r"^[ \t]*(?:from +([\w.]+) +)?import +([\w, .]+)", source, re.MULTILINE):
        if language == "python":
            yield from (f"{name.rpartition('.')[2]}.py" for name in (module, *re.findall(r"[\w.]+", names)) if name)
