"""Rust tests: whole test files, and the test items and doctests within source files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from goalmake.judge.guards import syntax
from goalmake.judge.guards.suites.units import Unit
from goalmake.judge.guards.syntax import Token

_NAMED = ("fn", "mod", "struct", "enum", "trait", "type", "const", "static", "union", "macro_rules")
_FOR_TESTS = re.compile(r"^(\w+ :: )*(test|rstest|test_case|bench|quickcheck)\b|^cfg \( (all \( )?test\b")
_CONDITION = re.compile(r"cfg(_attr)?\b|path\b|no_main\b")


def units(source: str) -> list[Unit]:
    return list(_units(syntax.tokens(source, "rust"), everything=True))


def inline_units(source: str) -> list[Unit]:
    return list(_units(syntax.tokens(source, "rust"), everything=False))


def modules(source: str) -> dict[str, list[str]]:
    """Each `mod name;`, with the attributes that decide whether and from where it is built."""
    return {
        item[-2].text: [attribute for attribute in attributes if _CONDITION.match(attribute)]
        for attributes, item in _items(syntax.tokens(source, "rust"))
        if [token.text for token in item[-3::2]] == ["mod", ";"]
    }


def doctests(source: str) -> Counter[str]:
    text = "\n".join(re.findall(r"^[ \t]*//[/!](.*)", source, re.MULTILINE))
    blocks = re.findall(r"^[ \t]*```+(.*)\n((?:.*\n)*?)[ \t]*```", text, re.MULTILINE)
    run = [
        (info, code) for info, code in blocks if re.fullmatch(r"(rust|should_panic|no_run|compile_fail|[, ])*", info)
    ]
    return Counter(" ".join(f"{info} {code}".split()) for info, code in run)


def _items(code: Sequence[Token]) -> Iterator[tuple[list[str], list[Token]]]:
    """Each item with its attributes. An inner attribute is an item of its own."""
    attributes: list[str] = []
    item: list[Token] = []
    for token in code:
        item.append(token)
        texts = [part.text for part in item[:3]]
        if texts == ["#", "["]:
            attributes, item = [*attributes, syntax.spell(token.inside)], []
        elif texts == ["#", "!", "["] or token.text == ";" or (token.text == "{" and not _goes_on(item)):
            yield attributes, item
            attributes, item = [], []
    if item:
        yield attributes, item


def _goes_on(item: list[Token]) -> bool:
    texts = [token.text for token in item]
    return "use" in texts[:3] or ("=" in texts and not {"fn", "impl", "struct", "trait", "enum"} & set(texts))


def _units(code: Sequence[Token], *, everything: bool) -> Iterator[Unit]:
    for attributes, item in _items(code):
        texts = [token.text for token in item]
        for_tests = everything or any(_FOR_TESTS.search(attribute) for attribute in attributes)
        keyword = "fn" if "fn" in texts[:6] and "=" not in texts else next((t for t in texts[:4] if t in _NAMED), "")
        name = (
            next((token.text for token in item[texts.index(keyword) + 1 :] if token.kind == "word"), "")
            if keyword
            else ""
        )
        head = " ".join(f"#[{attribute}]" for attribute in attributes if not attribute.startswith(("allow", "doc")))
        if texts[:2] == ["#", "!"]:
            if _CONDITION.match(text := syntax.spell(item[-1].inside)) and not re.match(
                r"cfg_attr .*(no_std|doc|feature \()", text
            ):
                yield Unit(f"#![{text}]", text, hazard="decides whether the tests are built")
        elif keyword == "mod" and texts[-1] == "{":
            members = tuple(_units(item[-1].inside, everything=for_tests))
            if for_tests or members:
                # Through `use super::*`, its tests see what is defined beside it.
                outer = frozenset().union(*(unit.uses for unit in members)).difference(*(u.binds for u in members))
                yield Unit(f"mod {name}", head, uses=outer, members=members)
        elif for_tests and "use" in texts[:3]:
            yield from _imports(item[texts.index("use") + 1 :], head)
        elif for_tests and texts != [";"]:
            code_text = f"{head} {syntax.spell(item)}"
            label = f"{keyword} {name}" if name else syntax.spell(item[:-1] or item)
            yield Unit(label, code_text, frozenset([name] if name else []), _used(item))


def _imports(tree: Sequence[Token], prefix: str) -> Iterator[Unit]:
    for path in syntax.split([token for token in tree if token.text != ";"]):
        if path[-1].text == "{":
            yield from _imports(path[-1].inside, f"{prefix} {syntax.spell(path[:-1])}")
            continue
        text = f"use {prefix} {syntax.spell(path)}".replace(" :: ", "::").replace("  ", " ")
        name = re.findall(r"\w+|\*", text.removesuffix("::self"))[-1]
        yield Unit(text, text, frozenset([name]) - {"*", "_"}, is_import=True)


def _used(item: Sequence[Token]) -> frozenset[str]:
    words = [(before, token.text) for before, token in syntax.walk(item) if token.kind == "word"]
    called = set(re.findall(r"(\w+) [(!]", syntax.bare(item)))
    local = {word for before, word in words if before in ("let", "mut", "for")} - called
    return frozenset(word for before, word in words if before not in (".", "::")) - local
