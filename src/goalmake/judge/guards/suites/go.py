"""Go test files. All the test files of a package share one namespace and one process."""

import re
from collections.abc import Iterator, Sequence

from goalmake.judge.guards import syntax
from goalmake.judge.guards.suites.units import Unit
from goalmake.judge.guards.syntax import Token

_KEYWORDS = ("package", "import", "func", "var", "const", "type")
_BUILT_IN = frozenset(("len", "cap", "append", "copy", "panic", "recover", "true", "false", "nil", "string", "int"))
_CONSTRAINT = re.compile(r"^[ \t]*//\s*(?:go:build|\+build)\b.*", re.MULTILINE)


def units(source: str) -> list[Unit]:
    constraints = [" ".join(line.split()) for line in _CONSTRAINT.findall(source)]
    found = [Unit(line, line, hazard="decides whether the file is built") for line in constraints]
    declarations = _declarations(syntax.tokens(source, "go"))
    setters = {code[1].text for code in declarations if code[0].text == "func" and _assigns_outside(code)}
    for declaration in declarations:
        if declaration[0].text == "import":
            found += _imports(declaration[1].inside if declaration[1].text == "(" else declaration[1:])
        else:
            found.append(_unit(declaration, setters))
    return found


def leaks(source: str) -> Iterator[str]:
    """What a new test file does to the tests in other files."""
    for unit in units(source):
        if unit.hazard and not unit.name.startswith("//"):
            yield f"`{unit.name[:70]}` {unit.hazard}, so it may not be added."


def _declarations(code: Sequence[Token]) -> list[list[Token]]:
    found: list[list[Token]] = [[]]
    for index, token in enumerate(code):
        if token.text in _KEYWORDS and (token.starts_line or code[index - 1].text == ";"):
            found.append([])
        found[-1].append(token)
    return [declaration for declaration in found if len(declaration) > 1]


def _imports(code: Sequence[Token]) -> Iterator[Unit]:
    for before, token in syntax.walk(code):
        if token.kind == "string":
            alias = before if re.fullmatch(r"\w+|\.", before) else ""
            name = alias or re.sub(r"[/.]v\d+$", "", token.text[1:-1]).rpartition("/")[2]
            text = " ".join(filter(None, ["import", alias, token.text]))
            yield Unit(text, text, frozenset([name]) - {"_", "."}, is_import=True)


def _assigns_outside(function: list[Token]) -> bool:
    code = syntax.bare(function)
    local = re.findall(r"(\w+)(?= (?:, \w+ )*:=)|\bvar (\w+)", code)
    if results := re.match(r"func \w+ \([^()]*\) \(([^()]*)\) \{", code):
        local.append(results[1].split())
    return bool(set(re.findall(r"(?<!\. )\b(\w+)(?: \. \w+)* = ", code)).difference(*local, "_"))


def _unit(declaration: list[Token], setters: set[str]) -> Unit:
    keyword, first = declaration[0].text, declaration[1]
    words = [(before, token) for before, token in syntax.walk(declaration) if token.kind == "word"]
    local = set(re.findall(r"(\w+)(?= (?:, \w+ )*:=)", syntax.bare(declaration)))
    uses = frozenset(token.text for before, token in words if before != ".") - local
    if keyword != "func" and first.text == "(":
        names = [token.text for token in first.inside if token.starts_line and token.kind == "word"]
    else:
        names = [first.text] if first.kind == "word" and keyword != "package" else []
    rows = tuple(_take_rows(declaration))
    code = syntax.spell(declaration)
    if first.text.startswith("Example"):  # Its expected output is a comment.
        code += " ".join(" ".join(declaration[-1].comments).split())
    name = syntax.spell(declaration[: 3 if first.text == "(" and keyword == "func" else 2])
    hazard, calls = "", set(re.findall(r"(\w+) \(", syntax.bare(declaration)))
    runs = re.search(r"(^var|[(;]) _ = .*\(|\bfunc \(.*\} \(", syntax.bare(declaration)) or calls & setters
    if (keyword == "func" and first.text in ("init", "TestMain")) or (keyword == "var" and runs):
        hazard = "runs before every test of the package"
    elif _BUILT_IN.intersection(names):
        hazard = "replaces a built-in name for the whole package"
    return Unit(name, code, frozenset(names) - {"_"}, uses, rows, hazard=hazard)


def _take_rows(code: Sequence[Token]) -> Iterator[str]:
    """The rows of each table of cases, which are taken out of the code."""
    for index, token in enumerate(code):
        if index >= 3 and token.text == "{" and _opens_a_table(code[max(0, index - 6) : index]):
            yield from map(syntax.spell, syntax.split(token.inside))
            token.inside = []
        yield from _take_rows(token.inside)


def _opens_a_table(before: Sequence[Token]) -> bool:
    """`[]struct{...}`, or a slice of a named type that is called the cases or is ranged over."""
    texts = [token.text for token in before]
    if texts[-3:-1] == ["[", "struct"]:
        return not any(re.match("want|expect", text) for text in texts)
    return bool(re.search(r"\b(range|(?i:tests|(test)?cases|tcs|table) :?=) \[ \w+$", " ".join(texts)))
