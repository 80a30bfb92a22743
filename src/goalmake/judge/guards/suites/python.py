"""Python test files."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from goalmake.judge.guards import syntax
from goalmake.judge.guards.suites.units import Unit

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_HOOK = re.compile(
    r"pytest\w*|(async)?(set_?up|tear_?down)(_?(module|class|method|function|TestData))?|load_tests|collect_ignore\w*"
    r"|__(?!all__|author__|doc__)\w+__",
    re.IGNORECASE,
)
_CLASS_HOOK = re.compile(r"run|debug|skipTest|subTest|fail\w*|_call\w+|_outcome|doCleanups")
_PATCHES = re.compile(r"(^|\.)(setattr|delattr|exec|eval|globals|vars|MonkeyPatch|reload)$|patch.*\.(start|__enter__)$")
_STEERS = re.compile(r"(^|\.)(skip|xfail|importorskip|exit|_exit)$")
_MUTATES = re.compile(r"\.(update|append|extend|insert|pop|clear|remove|setdefault|add|register|__set\w+__)$")
_HARMLESS = re.compile(r"(sys\.path|os\.environ)\b")
_REPLACES = "replaces or alters code that other tests use (use monkeypatch or mock.patch inside a test)"


def units(source: str) -> list[Unit] | None:
    module = syntax.python(source)
    return None if module is None else list(_units(module.body, _imports(module), in_class=False))


def leaks(source: str) -> Iterator[str]:
    """What a new test file does to the tests in other files."""
    module = syntax.python(source) or ast.Module([], [])
    imports = _imports(module)
    for statement in module.body:
        if _patches(statement, imports):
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


def _imports(module: ast.Module) -> set[str]:
    return {_alias(node) for node in ast.walk(module) if isinstance(node, ast.alias)}


def _alias(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _units(body: list[ast.stmt], imports: set[str], *, in_class: bool) -> Iterator[Unit]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imported(node)
        elif not isinstance(node, ast.Pass) and not _is_remark(node):
            binds, uses, hazard = _bound(node), _used(node, in_class), _hazard(node, imports, in_class)
            if isinstance(node, ast.ClassDef):
                members = tuple(_units(node.body, imports, in_class=True))
                head = ", ".join(map(ast.dump, [*node.decorator_list, *node.bases, *node.keywords]))
                yield Unit(node.name, head, binds, uses, members=members, hazard=hazard)
            elif isinstance(node, _Function):
                rows = tuple(_take_rows(node))
                node.body = [
                    statement for statement in node.body if not _is_remark(statement) or ">>>" in ast.dump(statement)
                ]
                yield Unit(node.name, _dump(node), binds, uses, rows, hazard=hazard)
            else:
                name = f"{', '.join(sorted(binds))} = ..." if isinstance(node, ast.Assign) and binds else ""
                yield Unit(name or ast.unparse(node).partition("\n")[0], _dump(node), binds, uses, hazard=hazard)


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
        is_test = name.lower().startswith("test") and name != "TestCase"
        binds = frozenset() if name == "*" or is_test else frozenset([name])
        code = text if origin or alias.asname else f"import {name}"
        yield Unit(text, code, binds, frozenset([name] if is_test else []), is_import=True, hazard=hazard)


def _take_rows(function: _Function) -> Iterator[str]:
    for decorator in function.decorator_list:
        match decorator:
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[_, ast.List() | ast.Tuple() as table, *_]):
                yield from map(_dump, table.elts)
                table.elts = []


def _bound(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, _Function | ast.ClassDef):
        keywords = (word for call in statement.decorator_list for word in getattr(call, "keywords", ()))
        aliases = [word.value.value for word in keywords if word.arg == "name" and isinstance(word.value, ast.Constant)]
        return frozenset([statement.name, *map(str, aliases)])
    nodes = list(at_import([statement]))
    local = {id(name) for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    stored = (node for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    return frozenset(node.id for node in stored if id(node) not in local)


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


def _hazard(node: ast.stmt, imports: set[str], in_class: bool) -> str:
    if any(_HOOK.fullmatch(name) or (in_class and _CLASS_HOOK.fullmatch(name)) for name in _bound(node)):
        return "hooks the runner for the tests around it"
    if isinstance(node, _Function) and any("autouse" in ast.unparse(mark) for mark in node.decorator_list):
        return "would apply to every test around it"
    if _patches(node, imports):
        return _REPLACES
    calls = [ast.unparse(part.func) for part in at_import([node]) if isinstance(part, ast.Call)]
    if any(_STEERS.search(call) and ".mark." not in call and call != "unittest.skip" for call in calls):
        return "" if is_main_guard(node) and any(call.endswith("main") for call in calls) else "can skip the whole file"
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    plain = targets and not any(
        isinstance(part, ast.Attribute | ast.Subscript) for t in targets for part in ast.walk(t)
    )
    is_runner = is_main_guard(node) and any(call.endswith("main") for call in calls)
    if (
        plain
        or is_runner
        or isinstance(node, _Function | ast.ClassDef)
        or ast.unparse(node).startswith("sys.path.append")
    ):
        return ""
    return "runs as the file loads"


def _patches(statement: ast.stmt, imports: set[str]) -> bool:
    """Whether it alters something imported: as the file loads, or in a function that does not put it back."""

    def foreign(node: ast.AST) -> bool:
        reaches_in = isinstance(node, ast.Attribute | ast.Subscript) and _root(node) in {*imports, "__import__"}
        return reaches_in and not _HARMLESS.match(ast.unparse(node))

    for node in at_import([statement]):
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and foreign(node):
            return True
        if isinstance(node, ast.Call):
            callee = ast.unparse(node.func)
            if _PATCHES.search(callee) or (
                _MUTATES.search(callee) and foreign(node.func) and _mutates(node, statement)
            ):
                return True
    nodes = list(ast.walk(statement))
    stores = Counter(ast.unparse(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store) and foreign(n))
    functions = {node.name for node in nodes if isinstance(node, _Function)}
    for node in nodes:
        if isinstance(node, ast.Assign) and stores[ast.unparse(node.targets[0])] == 1:
            value = ast.unparse(node.value)
            if (isinstance(node.value, ast.Lambda) or value in functions or "Mock(" in value) and not _restores(nodes):
                return True
    return False


def _mutates(call: ast.Call, statement: ast.stmt) -> bool:
    """A call whose result is dropped is there for its effect; `TOTAL = shop.add(1, 2)` is not."""
    return any(isinstance(node, ast.Expr) and node.value is call for node in at_import([statement]))


def _restores(nodes: list[ast.AST]) -> bool:
    return any(isinstance(node, ast.Attribute) and node.attr in ("addCleanup", "addfinalizer") for node in nodes)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
