"""Python test files."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from goalmake.judge.guards import syntax
from goalmake.judge.guards.suites.units import Unit

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_HOOK = re.compile(
    r"pytest\w+|(async)?(set_?up|tear_?down)(_?(module|class|method|function|TestData))?|load_tests|collect_ignore\w*"
    r"|__(?!all__|author__|doc__)\w+__",
    re.IGNORECASE,
)
_CLASS_HOOK = re.compile(r"run|debug|skipTest|subTest|fail\w*|_call\w+|_outcome|doCleanups")
_PATCHES = re.compile(r"(^|\.)(setattr|delattr|exec|globals|MonkeyPatch)$|patch.*\.(start|__enter__)$")
_STEERS = re.compile(r"(^|\.)(skip|xfail|importorskip|exit|_exit)$")
_MUTATES = re.compile(r"\.(update|append|extend|insert|pop|clear|remove|setdefault|add|register|__set\w+__)$")
_RUNNERS_MARK = re.compile(r"(pytest|pytest_asyncio|unittest|mock|mark|fixture|patch|staticmethod|classmethod)\b")
_TYPE_PARTS = (
    ast.Name,
    ast.Attribute,
    ast.Subscript,
    ast.Constant,
    ast.Tuple,
    ast.List,
    ast.BinOp,
    ast.BitOr,
    ast.Load,
)
_HARMLESS = re.compile(r"(sys\.path|os\.environ)\b")
_REPLACES = "replaces or alters code that other tests use (use monkeypatch or mock.patch inside a test)"


def units(source: str) -> list[Unit] | None:
    module = syntax.python(source)
    return None if module is None else list(_units(module.body, _survey(module), in_class=False))


def leaks(source: str) -> Iterator[str]:
    """What a new test file does to the tests in other files."""
    module = syntax.python(source) or ast.Module([], [])
    file = _survey(module)
    for statement in module.body:
        if _patches(statement, file):
            yield f"`{ast.unparse(statement).partition(chr(10))[0][:70]}` {_REPLACES}."
        elif "pytest_plugins" in _bound(statement):
            yield "pytest_plugins hooks the test runner for every test."


def doctests(source: str) -> Counter[str]:
    """Each example with what it expects."""
    found = re.findall(r"^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|$|\"\"\"|''')).*)*", source, re.MULTILINE)
    return Counter(" ".join(example.split()).removesuffix('"""') for example in found)


def at_import(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that are evaluated when a module loads: all but the bodies of functions."""
    pending = list(statements)
    while pending:
        yield (node := pending.pop())
        if isinstance(node, _Function):
            pending += [*node.decorator_list, node.args]
        elif not isinstance(node, ast.Lambda):
            pending += ast.iter_child_nodes(node)


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse


@dataclass(frozen=True)
class _File:
    module: ast.Module
    foreign: set[str]  # Imported names, and their aliases.
    functions: dict[str, _Function]
    tables: set[str]  # Names that are read only by `parametrize`.


def _survey(module: ast.Module) -> _File:
    foreign = {_alias(node) for node in ast.walk(module) if isinstance(node, ast.alias)} | {"__import__"}
    for node in module.body:
        if isinstance(node, ast.Assign) and _root(node.value) in foreign and _is_reference(node.value):
            foreign |= _bound(node)
    return _File(
        module, foreign, {node.name: node for node in module.body if isinstance(node, _Function)}, _tables(module)
    )


def _is_reference(value: ast.expr) -> bool:
    return not isinstance(value, ast.Call) or ast.unparse(value.func).endswith(("import_module", "__import__"))


def _loaded(statement: ast.stmt, file: _File) -> list[ast.AST]:
    """What runs as the statement loads, with the bodies of the file's functions that it calls."""
    nodes, called = list(at_import([statement])), set[str]()
    for node in nodes:
        callees = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
        for name in {_root(callee) for callee in callees} & file.functions.keys() - called:
            called.add(name)
            nodes += at_import(file.functions[name].body)
    return nodes


def _alias(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _units(body: list[ast.stmt], file: _File, *, in_class: bool) -> Iterator[Unit]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imported(node)
        elif not isinstance(node, ast.Pass) and not _is_remark(node):
            binds, uses, hazard = _bound(node), _used(node, in_class), _hazard(node, file, in_class)
            if isinstance(node, ast.ClassDef):
                members = tuple(_units(node.body, file, in_class=True))
                head = ", ".join(map(ast.dump, [*node.decorator_list, *node.bases, *node.keywords]))
                yield Unit(node.name, head, binds, uses, members=members, hazard=hazard)
            elif isinstance(node, _Function):
                rows = (*_take_rows(node), *_take_annotations(node))
                node.body = [
                    statement for statement in node.body if not _is_remark(statement) or ">>>" in ast.dump(statement)
                ]
                yield Unit(node.name, _dump(node), binds, uses, rows, hazard=hazard)
            else:
                name = f"{', '.join(sorted(binds))} = ..." if isinstance(node, ast.Assign) and binds else ""
                rows = tuple(_take_named_rows(node, file))
                yield Unit(name or ast.unparse(node).partition("\n")[0], _dump(node), binds, uses, rows, hazard=hazard)


def _dump(node: ast.AST) -> str:
    return ast.dump(node).replace(", kind='u'", "")


def _is_remark(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[Unit]:
    origin = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
    for alias in node.names:
        name, text = _alias(alias), f"{origin}import {ast.unparse(alias)}"
        hazard = (
            "could replace any name" if name == "*" else "hooks the runner" if origin and _HOOK.fullmatch(name) else ""
        )
        # `import a.b` beside `import a` binds the same module, and an imported test is collected like any other.
        uses = frozenset([name] if name.lower().startswith("test") and name != "TestCase" else [])
        plain = not origin and not alias.asname
        binds = frozenset([name]) - {"*"}
        yield Unit(
            text, f"import {name}" if plain else text, binds, uses, is_import=True, supplies=plain, hazard=hazard
        )


def _take_rows(function: _Function) -> Iterator[str]:
    for decorator in function.decorator_list:
        match decorator:
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[_, ast.List() | ast.Tuple() as table, *_]):
                yield from map(_dump, table.elts)
                table.elts = []


def _take_annotations(function: _Function) -> Iterator[str]:
    """Those that only name a type, where no decorator reads them as a web framework's would."""
    if not all(_RUNNERS_MARK.match(ast.unparse(decorator)) for decorator in function.decorator_list):
        return
    arguments = [(node.arg, node, "annotation") for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    for name, holder, field in [*arguments, ("return", function, "returns")]:
        annotation = getattr(holder, field)
        if annotation and all(isinstance(part, _TYPE_PARTS) for part in ast.walk(annotation)):
            setattr(holder, field, None)
            yield f"{name}: {_dump(annotation)}"


def _take_named_rows(statement: ast.stmt, file: _File) -> Iterator[str]:
    """The rows of a list that serves only as the cases of `parametrize`."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.List() | ast.Tuple() as table) if name in file.tables:
            yield from map(_dump, table.elts)
            table.elts = []


def _tables(module: ast.Module) -> set[str]:
    read: Counter[str] = Counter()
    as_cases: Counter[str] = Counter()
    for node in ast.walk(module):
        match node:
            case ast.Name(name, ast.Load()):
                read[name] += 1
            case ast.Call(ast.Attribute(attr="parametrize"), [_, ast.Name(name), *_]):
                as_cases[name] += 1
    return {name for name, count in as_cases.items() if count == read[name]}


def _bound(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, _Function | ast.ClassDef):
        keywords = (word for call in statement.decorator_list for word in getattr(call, "keywords", ()))
        aliases = [word.value.value for word in keywords if word.arg == "name" and isinstance(word.value, ast.Constant)]
        outer = [name for node in ast.walk(statement) if isinstance(node, ast.Global) for name in node.names]
        return frozenset([statement.name, *map(str, aliases), *outer])
    nodes = list(at_import([statement]))
    local = {id(name) for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    stored = (node for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    if is_main_guard(statement):  # There, `import pytest` only repeats what the name already means.
        plain = {id(name) for node in nodes if isinstance(node, ast.Import) for name in node.names if not name.asname}
        nodes = [node for node in nodes if id(node) not in plain]
    imported = [_alias(node) for node in nodes if isinstance(node, ast.alias)]
    return frozenset(node.id for node in stored if id(node) not in local).union(imported)


def _used(statement: ast.stmt, in_class: bool) -> frozenset[str]:
    """The names that it takes from around it. The arguments of a test are the names of fixtures."""
    if isinstance(statement, ast.ClassDef):
        parts: list[ast.AST] = [*statement.decorator_list, *statement.bases]
        head = {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)}
        return frozenset(head).union(*(_used(member, False) for member in statement.body))
    nodes = list(ast.walk(statement))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    if isinstance(statement, _Function):
        names -= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names |= {argument.arg for argument in statement.args.args}
        marks = (call for call in statement.decorator_list if "usefixtures" in ast.unparse(call))
        names |= {str(node.value) for mark in marks for node in ast.walk(mark) if isinstance(node, ast.Constant)}
    if in_class:
        names |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and _root(node) in ("self", "cls")}
    return frozenset(names)


def _hazard(node: ast.stmt, file: _File, in_class: bool) -> str:
    if any(_HOOK.fullmatch(name) or (in_class and _CLASS_HOOK.fullmatch(name)) for name in _bound(node)):
        return "hooks the runner for the tests around it"
    if isinstance(node, _Function) and any("autouse" in ast.unparse(mark) for mark in node.decorator_list):
        return "would apply to every test around it"
    if _patches(node, file):
        return _REPLACES
    nodes = _loaded(node, file)
    calls = [ast.unparse(part.func) for part in nodes if isinstance(part, ast.Call)]
    if is_main_guard(node) and node is file.module.body[-1] and any(call.endswith("main") for call in calls):
        return ""
    skips = any(_STEERS.search(call) and "mark." not in call and call != "unittest.skip" for call in calls)
    if skips or any(isinstance(part, ast.Raise) and "Skip" in ast.unparse(part) for part in nodes):
        return "can skip the whole file"
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    plain = targets and not any(
        isinstance(part, ast.Attribute | ast.Subscript) for t in targets for part in ast.walk(t)
    )
    is_declaration = plain or isinstance(node, _Function | ast.ClassDef) or _only_imports(node)
    return "" if is_declaration else "runs as the file loads"


def _only_imports(node: ast.stmt) -> bool:
    """An import under `try` or `if`, perhaps with a fallback value."""
    inner = [part for part in ast.walk(node) if part is not node and isinstance(part, ast.stmt | ast.Call)]
    harmless = all(isinstance(part, ast.Import | ast.ImportFrom | ast.Assign | ast.Pass) for part in inner)
    return isinstance(node, ast.Try | ast.If) and harmless and "*" not in _bound(node)


def _patches(statement: ast.stmt, file: _File) -> bool:
    """Whether it alters something imported: as the file loads, or in a function that does not put it back."""

    def foreign(node: ast.AST) -> bool:
        reaches_in = isinstance(node, ast.Attribute | ast.Subscript) and _root(node) in file.foreign
        return reaches_in and not _HARMLESS.match(ast.unparse(node))

    def stored(node: ast.AST) -> bool:
        return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and foreign(node)

    for node in _loaded(statement, file):
        if stored(node) or (isinstance(node, ast.Call) and _PATCHES.search(ast.unparse(node.func))):
            return True
        # A call whose result is dropped is there for its effect; `TOTAL = shop.add(1, 2)` is not.
        dropped = node.value.func if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
        if dropped and foreign(dropped) and _MUTATES.search(ast.unparse(dropped)):
            return True
    nodes = list(ast.walk(statement))
    # What one function replaces, another may put back, as set-up and tear-down do.
    stores = (
        Counter(ast.unparse(node) for node in ast.walk(file.module) if stored(node))
        if any(map(stored, nodes))
        else Counter()
    )
    functions = {*file.functions, *(node.name for node in nodes if isinstance(node, _Function))}
    once = [n.value for n in nodes if isinstance(n, ast.Assign) and stores and stores[ast.unparse(n.targets[0])] == 1]
    fakes = [
        text for text in map(ast.unparse, once) if text in functions or re.match(r"\(?lambda\b|[\w.]*Mock\(", text)
    ]
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setattr"]
    set_once = len(calls) == 1 and any(_root(target) in file.foreign for target in calls[0].args[:1])
    return (bool(fakes) or set_once) and not _restores(nodes)


def _restores(nodes: list[ast.AST]) -> bool:
    return any(
        isinstance(node, ast.Attribute) and node.attr in ("addCleanup", "addfinalizer", "raises") for node in nodes
    )


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
