"""Test files in JavaScript and TypeScript."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from goalmake.judge.guards import syntax
from goalmake.judge.guards.suites.units import Unit
from goalmake.judge.guards.syntax import Token

_DECLARATIONS = ("const", "let", "var", "function", "class", "type", "interface", "enum")
_MODIFIERS = ("export", "default", "async", "declare", "await")
_CONTINUES = ("else", "catch", "finally", "from", "as", "instanceof", "in", "of", "extends", "satisfies")
_TEST = re.compile(r"x?(describe|suite|context|it|test|specify|bench)")
_GROUP = re.compile(r"(describe|suite|context|test \. describe)\b")
_HOOK = re.compile(r"test \. (before|after|use|extend|skip \( +\)|mock)")
_FOCUS = re.compile(
    r"\b(describe|suite|context|it|test)( \. \w+)* \. only\b|(?<!\. )\b(fit|fdescribe) \( \"\" , [^\d\"]"
    r"|\b(describe|suite|it|test) \( (\"\" , )?\{ [^{}]*\bonly : true"
    r"|\b(describe|suite|it|test) \[ \"\" \]"
)
_GLOBAL = re.compile(
    r"\b(jest|vi) \. (mock|doMock|unstable_mockModule|setMock|retryTimes)\b|\bexpect \. (extend|addEqualityTesters)\b"
    r"|\b(assert|expect|prototype) \. \w+ = |\brequire \. cache\b"
)
_ON_LOAD = re.compile(
    r"(\. \w+|\w \[ [^\[\]]* \]) = |\b(spyOn|stub\w*|useFakeTimers|defineProperty|eval) \("
    r"|\bmock \. method|Object \. assign \( \w"
)


def units(source: str) -> list[Unit]:
    return list(_units(syntax.tokens(source, "javascript")))


def leaks(source: str) -> Iterator[str]:
    """What a new test file does to the tests in other files."""
    code = syntax.tokens(source, "javascript")
    if _FOCUS.search(syntax.bare(code)):
        yield "A focused test (.only) stops the other tests from running."
    if re.search(r"\b(assert|expect) \. \w+ = ", syntax.bare(code)):
        yield "This replaces an assertion that other tests use."


def statements(code: Sequence[Token]) -> Iterator[list[Token]]:
    statement: list[Token] = []
    for token in code:
        last = statement[-1] if statement else None
        complete = last and last.kind != "mark" and last.text not in (*_DECLARATIONS, *_MODIFIERS, *_CONTINUES)
        if token.text == ";" or (
            complete and token.starts_line and token.kind == "word" and token.text not in _CONTINUES
        ):
            yield statement
            statement = []
        statement += [] if token.text == ";" else [token]
    yield statement


def _units(code: Sequence[Token]) -> Iterator[Unit]:
    for statement in filter(None, statements(code)):
        text = syntax.spell(statement)
        words = [token for token in statement if token.text not in _MODIFIERS] or statement
        if imported := list(_imports(text)):
            yield from imported
        elif _TEST.fullmatch(words[0].text) and words[-1].text == "(" and not _HOOK.match(text):
            yield _test(words)
        elif words[0].text in _DECLARATIONS and words[1:]:
            targets = [part[0] for part in syntax.split([word for word in words[1:] if word.text != "*"])]
            names = frozenset(token.text for _, token in syntax.walk(targets) if token.kind == "word")
            hazard = _hazard(statement, loads=True)
            yield Unit(f"{words[0].text} {syntax.spell(targets[:1])}", text, names, _used(statement), hazard=hazard)
        elif body := _block(statement):
            members, body.inside = tuple(_units(body.inside)), []
            head = syntax.spell(statement)
            hazard = next((unit.hazard for unit in members if unit.hazard), _hazard(statement, loads=True))
            uses = _used(statement).union(*(unit.uses for unit in members))
            yield Unit(head, head, uses=uses, members=members, hazard=hazard)
        elif text != '"use strict"':
            hazard = "would apply to the tests around it (put it in a describe block or a file of its own)"
            yield Unit(text, text, uses=_used(statement), hazard=hazard)


def _block(statement: list[Token]) -> Token | None:
    """The body of a condition or a loop, which may hold tests."""
    texts = [token.text for token in statement]
    if texts in (["if", "(", "{"], ["for", "(", "{"]):
        return statement[-1]
    return _body(statement[-1]) if texts[-2:] == ["forEach", "("] else None


def _imports(text: str) -> Iterator[Unit]:
    """One unit for each name, so that a list of names may grow."""
    match = re.fullmatch(r'import (?:type )?(.+) from (".*")|(?:const|let|var) (.+) = require \( ("[^"]*") \)', text)
    if not match or "=" in (names := match[1] or match[3]):
        return
    default, _, listed = names.partition("{")
    for entry in [*default.split(","), *(f"{{ {name.strip(' }')} }}" for name in listed.split(","))]:
        if words := re.findall(r"[\w$]+", entry):
            code = f"import {entry.strip()} from {match[2] or match[4]}"
            yield Unit(code, code, frozenset(words[-1:]), is_import=True)


def _test(statement: list[Token]) -> Unit:
    arguments = syntax.split(statement[-1].inside)
    name = f"{statement[0].text}({syntax.spell(arguments[0]) if arguments else ''})"
    uses, is_group = _used(statement), _GROUP.match(syntax.spell(statement[:3]))
    hazard = _hazard(statement, loads=False)
    members, rows = None, []
    for before, token in pairwise(statement):
        if before.text == "each" and token.inside and token.inside[0].text == "[":
            rows = [syntax.spell(row) for row in syntax.split(token.inside[0].inside)]
            token.inside[0].inside = []
    if is_group and (body := _body(statement[-1])):
        hazard = hazard or next(filter(None, (_hazard(part, loads=True) for part in statements(body.inside))), "")
        members, body.inside = tuple(_units(body.inside)), []
    return Unit(name, syntax.spell(statement), uses=uses, rows=tuple(rows), members=members, hazard=hazard)


def _body(call: Token) -> Token | None:
    """The block of the function that is passed to a call."""
    pairs = pairwise(call.inside)
    return next((token for before, token in pairs if token.text == "{" and before.text in ("=>", "(")), None)


def _hazard(statement: list[Token], *, loads: bool) -> str:
    code = syntax.bare(statement)
    if _FOCUS.search(code):
        return "stops the other tests from running"
    on_load = syntax.bare(at_load(statement)) if loads else ""
    if _GLOBAL.search(code) or _ON_LOAD.search(re.sub(r"^(const|let|var) \[.*?\] =", "", on_load)):
        return "replaces code that they use"
    return ""


def at_load(code: Sequence[Token]) -> list[Token]:
    """The code that runs at once: the bodies of functions go, unless the function is called on the spot."""
    kept = []
    for index, token in enumerate(code):
        called = token.text == "(" and index + 1 < len(code) and code[index + 1].text == "("
        if token.text in ("=>", "function", "class"):
            break
        kept.append(token if called else Token(token.text, token.kind, inside=at_load(token.inside)))
    return kept


def _used(statement: Sequence[Token]) -> frozenset[str]:
    words = [(before, token.text) for before, token in syntax.walk(statement) if token.kind == "word"]
    local = {word for before, word in words if before in _DECLARATIONS}
    embedded = (
        re.findall(r"\$\{\s*([\w$]+)", token.text) for _, token in syntax.walk(statement) if token.kind == "string"
    )
    return frozenset({word for before, word in words if before != "."} - local).union(*embedded)
