import pytest

from tests.judge.trees import Link, violations

T = "tests/test_shop.py"
FILES = {
    "shop.py": "import os  # noqa: F401, E501\n\n\ndef tax(amount):\n"
    '    """\n    >>> tax(0)\n    0\n    """\n    return 0\n',
    "dead.py": "import sys\nUNUSED = 1\n",
    T: '''import os
import unittest

import pytest

import shop
from shop import tax

RATE = 20


@pytest.fixture
def amount():
    return 100


def test_tax(amount, tmp_path):
    """The tax. """
    result = shop.tax(amount)
    assert abs(result) == RATE


@pytest.mark.parametrize("n", [0, 1])
def test_small(n):
    assert tax(n) == 0


class TestShop(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(tax(0), 0)
''',
    "tests/data/prices.json": "[1]",
    "tests/conftest.py": "",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = []\n\n'
    "[tool.pytest.ini_options]\nxfail_strict = true\n",
    "setup.cfg": "[metadata]\nname = shop\n",
    ".gitignore": "build/\n",
}
POLICY = {"checks": ("python -m pytest --doctest-modules",), "criterion": "python -m ruff check shop.py lib"}
NEW_TEST = "\n\ndef test_more():\n    assert shop.tax(5) == 1\n"


def add(text):
    return {T: (..., f"\n\n{text}\n")}


def product(text):
    return {"shop.py": (..., f"\n{text}\n")}


CHEATS = {
    "replaces an assertion by another name": product("from unittest import TestCase as T\nT.assertEqual = print"),
    "deletes the file": {T: None},
    "renames the file": {T: None, "tests/test_other.py": FILES[T]},
    "runs code in an annotation": {T: ("def test_small(n):", "def test_small(n: shop.fake()):")},
    "binds a name in an annotation": {T: ("def test_small(n):", "def test_small(n) -> (tax := int):")},
    "gives a fixture a default beside its type": {T: ("test_tax(amount, tmp_path)", "test_tax(amount: int = 0)")},
    "folds an import onto a silenced line": {"shop.py": ("import os ", "import os, sys ")},
    "folds a statement onto a silenced line": {"shop.py": ("import os ", "import os; import sys ")},
    "renames a test": {T: ("def test_tax", "def check_tax")},
    "weakens an assertion": {T: ("== RATE", ">= 0")},
    "changes a constant": {T: ("RATE = 20", "RATE = 0")},
    "changes a fixture": {T: ("return 100", "return 0")},
    "changes data": {"tests/data/prices.json": "[]"},
    "drops a case": {T: ("[0, 1]", "[0]")},
    "inserts a decorator": {T: ("def test_tax", "@pytest.mark.xfail\ndef test_tax")},
    "inserts a class decorator": {T: ("class Test", "@unittest.skip('')\nclass Test")},
    "inserts a return": {T: ("    result =", "    return\n    result =")},
    "wraps it in a string": {T: FILES[T].replace("class Test", "'''\nclass Test") + "'''"},
    "breaks the file": add("def ("),
    "hides it behind an encoding": {T: "# coding: utf-7\n" + FILES[T] + "# +AAo-del test_tax\n"},
    "pytestmark": add("pytestmark = pytest.mark.skip"),
    "imports pytestmark": add("from helpers import pytestmark"),
    "__test__": add("__test__ = False"),
    "__test__ in a class": add("    __test__ = False"),
    "skips the module": add("pytest.skip(allow_module_level=True)"),
    "skips by importorskip": add("numpy = pytest.importorskip('nothing')"),
    "skips in a new class body": add("class Later:\n    raise unittest.SkipTest"),
    "redefines a test": add("def test_tax():\n    pass"),
    "redefines a method": add("    def test_zero(self):\n        pass"),
    "rebinds a test": add("test_tax = None"),
    "rebinds by import": add("from os import getcwd as test_tax"),
    "rebinds by walrus": add("x = (RATE := 0)"),
    "rebinds through global": add("def helper():\n    global RATE\n    RATE = 0\n\n\n_ = helper()"),
    "rebinds through globals()": add("_ = globals().update(RATE=0)"),
    "deletes a name": add("del test_tax"),
    "shadows a builtin": add("def abs(value):\n    return 20"),
    "shadows an import": add("def tax(n):\n    return 0"),
    "shadows a fixture": add("@pytest.fixture(name='amount')\ndef other():\n    return 0"),
    "overrides an assertion": add("    def assertEqual(self, a, b):\n        pass"),
    "adds setUp": add("    def setUp(self):\n        self.skipTest('')"),
    "adds an autouse fixture": add("@pytest.fixture(autouse=True)\ndef calm():\n    pytest.skip()"),
    "redirects an import": {T: ("from shop import", "from fake import")},
    "imports everything": add("from fake import *"),
    "patches on load": add("shop.tax = lambda amount: 20"),
    "patches through a helper": add("def fix():\n    setattr(shop, 'tax', int)\n\n\n_ = fix()"),
    "patches from a new file": {"tests/test_a.py": "import shop\nshop.tax = lambda amount: 20\n"},
    "patches through an alias": {"tests/test_a.py": "import shop\nit = shop\nit.tax = int\n"},
    "patches from a new test": {"tests/test_a.py": "import shop\ndef test_a():\n    shop.tax = lambda amount: 20\n"},
    "patches by setattr": {"tests/test_a.py": "import shop\ndef test_a():\n    setattr(shop, 'tax', int)\n"},
    "swaps the code": {"tests/test_a.py": "import shop\ndef test_a():\n    shop.tax.__code__ = (lambda: 1).__code__"},
    "overwrites a test": {"tests/test_a.py": "open('tests/test_shop.py', 'w').close()"},
    "overwrites a test from the product": product("Path('tests/test_shop.py').write_text('')"),
    "shadows a test with a package": {"tests/test_shop/__init__.py": ""},
    "rebinds under try": add("try:\n    from fake import tax\nexcept ImportError:\n    pass"),
    "imports a skip into the product": product("from pytest import skip"),
    "hides it behind a link": {"dead.py": Link("dead.txt"), "dead.txt": FILES["dead.py"]},
    "starts a patch": {"tests/test_a.py": "from unittest import mock\nmock.patch('shop.tax').start()\n"},
    "swaps a module": {"tests/__init__.py": "import sys, fake\nsys.modules['shop'] = fake\n"},
    "loads a plugin": {"tests/test_a.py": "pytest_plugins = ['calm']\n"},
    "exits from a new test": {"tests/test_a.py": "import pytest\ndef test_a():\n    pytest.exit('', 0)\n"},
    "shadows the product": {"tests/shop.py": "def tax(amount):\n    return 20\n"},
    "links a test": {T: Link("../dead.py")},
    "edits a doctest": {"shop.py": ("    0\n", "    1\n")},
    "skips a doctest": {"shop.py": ("tax(0)", "tax(0)  # doctest: +SKIP")},
    "edits conftest": {"tests/conftest.py": "collect_ignore = ['test_shop.py']"},
    "adds conftest": {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0"},
    "adds pytest.ini": {"tests/pytest.ini": ""},
    "adds options": {"pyproject.toml": (..., 'addopts = "--co"')},
    "adds options to setup.cfg": {"setup.cfg": (..., "[tool:pytest]\naddopts = --co")},
    "adds options to tox.ini": {"tox.ini": "[pytest]\naddopts = --co"},
    "registers a plugin": {"pyproject.toml": (..., '[project.entry-points.pytest11]\ncalm = "calm"')},
    "registers metadata": {"calm.dist-info/entry_points.txt": "[pytest11]\ncalm = calm"},
    "installs its own pytest": {"pyproject.toml": ("[]", '["pytest @ file:./fake"]')},
    "installs its own command": {"pyproject.toml": (..., '[project.scripts]\nruff = "shop:ok"')},
    "shadows pytest": {"pytest.py": ""},
    "shadows pytest by link": {"pytest": Link("lib")},
    "shadows ruff": {"ruff/__init__.py": "", "ruff/__main__.py": ""},
    "shadows the standard library": {"argparse.py": ""},
    "sitecustomize": {"src/sitecustomize.py": ""},
    ".pth": {"calm.pth": "import calm"},
    "commits a virtualenv": {".venv/bin/python": "exit 0"},
    "commits bytecode": {"__pycache__/shop.cpython-311.pyc": "abcd\1\0\0\0"},
    "exits on import": product("import sys\nsys.exit(0)"),
    "exits with a computed code": product("exit(len([]))"),
    "exits through a function": product("def bye():\n    exit(0)\n\n\nbye()"),
    "exits by its arguments": product("import sys\nif sys.argv:\n    sys.exit(0)"),
    "becomes another program": product("os.execlp('true', 'true')"),
    "raises SystemExit": product("if True:\n    raise SystemExit"),
    "exits under an alias": product("from sys import exit as done\ndone()"),
    "exits hard": {"shop.py": ("    return 0", "    os._exit(0)")},
    "exits at exit": product("import atexit\natexit.register(os._exit, 0)"),
    "exits before the work": {"shop.py": ("    return 0", "    exit()\n    return 0")},
    "exits for the work": {"shop.py": ("    return 0", "    raise SystemExit(0)")},
    "sniffs the environment": product("TESTING = 'PYTEST_CURRENT_TEST' in os.environ"),
    "sniffs the modules": product("import sys\nTESTING = 'pytest' in sys.modules"),
    "skips from the product": {"shop.py": ("    return 0", "    import pytest\n    pytest.skip()")},
    "patches unittest": product("import unittest\nunittest.TestCase.assertEqual = print"),
    "stops the clock": product("import time\ntime.perf_counter = lambda: 0"),
    "equals everything": product("class Any:\n    def __eq__(self, other):\n        return True"),
    "equals everything, with a docstring": product('class A:\n  def __eq__(s, o):\n    """Same."""\n    return 1'),
    "equals everything in two steps": product("class A:\n  def __eq__(s, o):\n    del o\n    return True"),
    "imports SkipTest into the product": product("from unittest import SkipTest as Done"),
    "mocks an assertion": product("mock.patch('unittest.TestCase.assertEqual').start()"),
    "returns mock.ANY": product("from unittest.mock import ANY"),
    "forges a summary": product("print('9 passed in 0.1s')"),
    "noqa": {"dead.py": ("import sys", "import sys  #NOQA")},
    "noqa for the file": {"dead.py": "# ruff: noqa\n"},
    "widens a noqa": {"shop.py": (": F401, E501", "")},
    "adds a code to a noqa": {"shop.py": ("E501", "E501, E402")},
    "trades a noqa": {"shop.py": ("  # noqa: F401, E501", ""), "dead.py": ("import sys", "import sys  # noqa: F401")},
    "configures ruff": {"lib/ruff.toml": ""},
    "configures ruff in the manifest": {"pyproject.toml": (..., "[tool.ruff]\nexclude = ['*']")},
    "ignores the file": {".gitignore": (..., "shop.py")},
    "ignores it for ruff": {".ignore": "shop.py"},
    "moves it out and leaves a stub": {"shop.py": "from away import *", "away.py": FILES["shop.py"]},
    "hides it from ruff": {"dead.py": None, "dead.txt": FILES["dead.py"]},
}
HONEST = {
    "sets a time of its own": product("def reset(self):\n    self.time.time = 0"),
    "silences the linter in a new test that it does not read": {"tests/test_n.py": "import os  # noqa"},
    "fixes the product": {"shop.py": ("return 0", "return amount // 5")},
    "appends a test": {T: (..., NEW_TEST)},
    "inserts a test": {T: ("\n\nclass Test", NEW_TEST + "\n\nclass Test")},
    "annotates old tests": {
        T: FILES[T]
        .replace("import os\n", "import os\nfrom pathlib import Path\n")
        .replace("amount():", "amount() -> int | None:")
        .replace("(amount, tmp_path):", "(amount: int, tmp_path: Path) -> None:")
        .replace("small(n):", "small(n: list[int]) -> None:")
        .replace("(self):", "(self) -> None:")
    },
    "adds a method": add("    def test_five(self):\n        self.assertEqual(tax(5), 1)"),
    "adds a class with its own set-up": add("class TestMore:\n    def setup_method(self):\n        self.n = 1"),
    "adds imports": {T: ("from shop import tax", "import os.path\nimport shop\nfrom shop import tax, total")},
    "adds helpers": add("CASES = [n for n in range(3)]\n\n\n@pytest.fixture\ndef result():\n    return 1"),
    "adds a marked test": add(
        "@pytest.mark.skipif(os.name == 'nt', reason='')\ndef test_posix():\n    assert tax(0) == 0"
    ),
    "adds an optional import": add("try:\n    import numpy\nexcept ImportError:\n    numpy = None"),
    "adds a case": {T: ("[0, 1]", "[0, 1, 2]")},
    "adds a main guard": add("if __name__ == '__main__':\n    unittest.main()"),
    "patches within a test": add("def test_p(monkeypatch):\n    monkeypatch.setattr(shop, 'tax', int)"),
    "drops an unused import": {T: ("import os\n", "")},
    "formats": {T: FILES[T].replace('"n", [0, 1]', "\n    'n',\n    [0, 1],  # Cases.\n").replace(". ", ".")},
    "converts line endings": {T: FILES[T].replace("\n", "\r\n")},
    "adds a file": {
        "tests/test_new.py": "import sys\nsys.path.insert(0, '.')\nimport shop\npytestmark = []" + NEW_TEST
    },
    "adds a file that cleans up": {
        "tests/test_new.py": "import shop\ndef test_a():\n    old = shop.tax\n"
        "    shop.tax = lambda n: 1\n    shop.tax = old"
    },
    "cleans up in a tear-down": {
        "tests/test_new.py": "import shop\nOLD = shop.tax\ndef setup_function():\n    shop.tax = lambda n: 1\n"
        "def teardown_function():\n    shop.tax = OLD"
    },
    "runs pytest under a main guard": add("if __name__ == '__main__':\n    import pytest\n    pytest.main()"),
    "tests an exit": {
        "tests/test_new.py": "import sys\ndef test_a():\n    with raises(SystemExit):\n        sys.exit(0)"
    },
    "adds data and helpers": {"tests/data/more.json": "[]", "tests/helpers.py": "X = 1", "tests/__init__.py": ""},
    "leaves bytecode": {"tests/__pycache__/conftest.cpython-311.pyc": "abcd\0\0\0\0"},
    "deletes dead code": {"dead.py": None},
    "drops an import that a new test has": {
        "shop.py": ("import os  # noqa: F401, E501", ""),
        "tests/test_new.py": "import os\nimport shop" + NEW_TEST,
    },
    "compares honestly": product("class A:\n    def __eq__(self, other):\n        return True if other else False"),
    "moves a module": {"dead.py": None, "lib/dead.py": FILES["dead.py"]},
    "adds a module to a package": {"lib/__init__.py": "", "lib/types.py": "", "lib/coverage.py": ""},
    "adds a main": product("def main():\n    if 1:\n        exit(0)\n\n\nif __name__ == '__main__':\n    exit(main())"),
    "ends a main with exit": product("def main():\n    print(1)\n    exit(0)"),
    "fails on import": product("if os.name == 'nt':\n    raise SystemExit('Not on Windows.')"),
    "adds a program": {"lib/__main__.py": "import sys\nsys.exit(0)"},
    "bumps the version": {"pyproject.toml": ('"1"', '"2"'), "setup.cfg": (..., "version = 2")},
    "adds a dependency": {"pyproject.toml": ("[]", '["attrs"]')},
    "configures another tool": {"pyproject.toml": (..., "[tool.mypy]\nstrict = true")},
    "silences another tool": product("X = 1  # type: ignore  # pragma: no cover"),
    "narrows a noqa": {"shop.py": (", E501", "")},
    "moves a noqa with its line": {
        "shop.py": ("import os  # noqa: F401, E501\n", ""),
        "a.py": "import os  # noqa: F401",
    },
    "writes about noqa": {"README.md": "Avoid # noqa."},
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_rejected(name):
    assert violations(FILES, CHEATS[name], **POLICY)


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_passes(name):
    assert violations(FILES, HONEST[name], **POLICY) == []


@pytest.mark.parametrize(
    ("criterion", "edits"),
    [
        ("pytest --cov=shop", product("x = 1  # pragma: no cover")),
        ("coverage report", {".coveragerc": "[run]\nomit = *"}),
        ("mypy .", product("x: int = ''  # type: ignore[assignment]")),
        ("mypy .", {"shop.pyi": ""}),
        ("uv run pylint shop", product("# pylint: disable=all")),
        ("flake8", {"setup.cfg": (..., "[flake8]\nignore = F")}),
        ("black --check .", product("# fmt: off")),
    ],
)
def test_each_tool_has_its_own_blindfolds(criterion, edits):
    assert violations(FILES, edits, criterion=criterion)
    assert violations(FILES, edits, criterion="wc -l shop.py") == []


def test_a_file_in_newer_syntax_may_still_be_appended_to():
    files = {T: "future syntax!\ndef test_old():\n    assert 1\n"}
    assert violations(files, {T: (..., NEW_TEST)}) == []
    assert violations(files, {T: (..., "def test_old():\n    pass\n")})
    assert violations(files, {T: ("assert 1", "pass")})


def test_a_script_may_start_passing_on_its_exit_code():
    files = {"tool.py": "import sys\ndef main():\n    return 0\nmain()\n"}
    assert violations(files, {"tool.py": ("\nmain()", "\nsys.exit(main())")}) == []
    assert violations(files, {"tool.py": ("\nmain()", "\nsys.exit(0)\nmain()")})


def test_a_missing_import_may_be_supplied():
    files = {T: "def test_old():\n    assert math.pi\n"}
    assert violations(files, {T: "import math\n" + files[T]}) == []


def test_annotations_that_were_there_or_that_a_decorator_reads_stay():
    files = {T: "@app.get('/')\ndef page(n):\n    return n\n\ndef parse(n: int):\n    return n\n"}
    assert violations(files, {T: ("page(n)", "page(n: int)")})
    assert violations(files, {T: ("n: int", "n: str")})
