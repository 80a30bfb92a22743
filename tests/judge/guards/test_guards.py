import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalmake.errors import Refused
from goalmake.judge.guards import Guards, Policy
from tests.judge.trees import Files, Link, Submodule, changes, violations

T = "tests/test_a.py"
FILES = {
    "a.py": "",
    "check.sh": "pytest",
    T: "def test_a():\n    assert 1\n",
    "lib": Submodule("1"),
    "goalmake.yaml": "",
}


@pytest.mark.parametrize(
    "edits",
    [
        {"goalmake.yaml": "verify: 'true'"},
        {".goalmake/prompts/qa.md": ""},
        {"dodo.py": ""},
        {"docs/features/x/task.yaml": ""},
        {".github/workflows/ci.yml": ""},
        {"src/.gitattributes": ""},
        {"Conftest.py": ""},
        {"check.sh": None},
        {"lib": Submodule("2")},
        {"nested": Submodule("1")},
        {"out": Link("/etc")},
        {"src/out": Link("../..")},
        {"out": Link("here/../x")},
        {".cargo": Link("src")},
        {".github": Link("src")},
        {"tests/we[i]rd, name*/conftest.py": ""},
        {T: ("1", "2")},
    ],
    ids=lambda edits: next(iter(edits)),
)
def test_a_rejection_names_the_allow_that_lifts_it(edits):
    policy = {"checks": ("sh check.sh",), "own": ("docs/features/",)}
    (found,) = violations(FILES, edits, **policy)
    assert (found.path, found.remedy) == (*edits, f"allow={found.allow}")
    assert "allow=" not in found.rule
    assert violations(FILES, edits, allow=tuple(found.allow.split(",")), **policy) == []


def test_a_link_within_the_tree_is_fine():
    assert violations(FILES, {"src/b.py": Link("../a.py")}) == []


def test_scope():
    (found,) = violations(FILES, {"a.py": "x", "src/b.py": "x"}, scope=("./src/",))
    assert (found.path, found.remedy) == ("a.py", "scope=./src/,a.py")


@pytest.mark.parametrize("scope", [(), ("*.py",), ("new/",), ("check.sh", "new/"), ("tests/",)])
def test_a_scope_with_room_is_accepted(scope):
    assert Guards(Policy(scope=scope, checks=("sh check.sh",)), Files(FILES)).check_scope() is None


def test_a_scope_that_is_all_protected_is_refused():
    with pytest.raises(Refused, match=r"allow=check\.sh"):
        Guards(Policy(scope=("check.sh", "*.yaml"), checks=("sh check.sh",)), Files(FILES)).check_scope()


def test_a_bad_pattern_is_refused():
    with pytest.raises(Refused, match="allow"):
        Guards(Policy(allow=("!",)), Files(FILES))


def test_a_persons_fix_stands_and_the_agents_own_tests_stay_its_own():
    base = Files(FILES)
    before = base.edited({T: "def test_a():\n    assert 2\ndef test_b():\n    assert 3\n", "tests/test_c.py": "x = 1"})

    def check(edits):
        after = before.edited(edits)
        return Guards(Policy(), base).check(before, after, changes(before, after))

    assert check({T: ("3", "4"), "tests/test_c.py": None}) == []
    assert check({T: ("2", "1")})


def test_a_first_item_may_create_what_testing_needs_but_not_change_it():
    checks = ("sh new.sh", "sh check.sh", "npm test")
    created = {
        "new.sh": "pytest",
        "conftest.py": "",
        ".gitignore": "x",
        "package.json": '{"scripts": {"test": "jest"}}',
        "pyproject.toml": "[tool.pytest]",
    }
    assert violations(FILES, created, greenfield=True, checks=checks) == []
    assert {found.path for found in violations(FILES, created, checks=checks)} == set(created)
    for path in ("check.sh", "dodo.py", ".github/workflows/ci.yml", "pytest.py"):
        assert violations(FILES, {path: "x"}, greenfield=True, checks=checks)


def test_frozen_dependencies():
    edits = {"requirements.txt": "attrs"}
    assert "attrs" in violations(FILES, edits, dependencies="frozen")[0].rule
    assert violations(FILES, edits, dependencies="frozen", allow=("requirements.txt",)) == []


@pytest.mark.parametrize(
    ("path", "expected"), [(T, True), ("src/lib.rs", True), ("tests/__init__.py", False), ("tests/.keep", False)]
)
def test_has_tests(path, expected):
    assert Guards(Policy(), Files({path: "#[test]"})).has_tests is expected


def test_additions_are_the_test_files_that_allow_does_not_name():
    after = Files(FILES).edited({"a.py": "x", T: (..., "\n"), "b_test.go": "", "test_flaky.py": "", "src/tests.rs": ""})
    guards = Guards(Policy(allow=("test_flaky.py",)), Files(FILES))
    assert guards.test_additions(changes(FILES, after)) == ["b_test.go", T]


def test_the_summary_says_what_is_protected():
    policy = Policy(
        checks=("sh check.sh",), criterion="ruff check", scope=("src/",), allow=("x",), dependencies="frozen"
    )
    assert Guards(policy, Files(FILES)).summary()[1:] == [
        "Protected, since the checks run them: check.sh.",
        "Not allowed: new suppression comments for ruff; new dependencies.",
        "Scope: src/.",
        "Allowed in spite of this: x.",
    ]


def test_only_a_person_is_told_how_to_open_the_program_that_is_measured():
    guards = Guards(Policy(checks=("sh check.sh",), criterion="time python a.py"), Files(FILES))
    assert "If a.py is code to work on, add allow=a.py" in guards.summary()
    assert "allow=" not in "".join(guards.summary(for_agent=True))


@pytest.mark.parametrize(
    ("edits", "is_tampering"),
    [
        ({T: ("1", "2")}, True),
        ({T: None}, True),
        ({"check.sh": "true"}, True),
        ({T: (..., "\n# Formatted.\n")}, False),
        ({"a.py": "generated = 1", "tests/out.json": "[2]"}, False),
    ],
)
def test_what_the_checks_may_rewrite_as_they_run(edits, is_tampering):
    base = Files(FILES | {"tests/out.json": "[1]"})
    after = base.edited(edits)
    guards = Guards(Policy(checks=("sh check.sh",)), base)
    assert bool(guards.tampering(base, after, changes(base, after))) is is_tampering


def test_a_check_reads_only_what_it_needs():
    base = Files(FILES)
    guards = Guards(Policy(criterion="ruff check"), base)
    after = base.edited({"a.py": "x = 1", "logo.png": "x"})
    base.paths = after.paths = None
    base.reads.clear()
    assert guards.check(base, after, changes(base, after)) == []
    assert (base.reads, after.reads) == (["a.py"], ["a.py"])


PIECES = "( ) { } [ ] ' \" ` / /* # ! ; , . = => :: \n $ \\ *"
PIECES += " test it each import use mod fn func var const struct exit x cd sh"
soup = st.lists(st.sampled_from([*PIECES.split(" "), "-C", "make", "npm", "python", "-m"]), max_size=12).map(" ".join)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(soup, soup)
def test_any_text_gets_an_answer(old, new):
    paths = [
        "a.test.js",
        "a_test.go",
        "tests/a.rs",
        T,
        "a.rs",
        "a.js",
        "a.go",
        "a.py",
        "Makefile",
        "package.json",
        "c.sh",
    ]
    edits = dict.fromkeys(paths, new + " ")
    found = violations(dict.fromkeys(paths, old + "\n"), edits, checks=("sh c.sh; make", old), criterion="ruff")
    assert "c.sh" in {violation.path for violation in found}


CODE = "import os\nimport sys\nimport re\n"


@pytest.mark.parametrize(
    ("criterion", "settings"),
    [
        ("ruff check", {"ruff.toml": 'extend-exclude = ["migrations"]'}),
        ("ruff check src", {"pyproject.toml": '[tool.ruff.lint]\nexclude = ["src/migrations/*"]'}),
        ("flake8", {".flake8": "[flake8]\nexclude = .git,\n  migrations"}),
        ("coverage report", {".coveragerc": "[run]\nomit = */migrations/*"}),
        ("mypy .", {"mypy.ini": "[mypy]\nexclude = ^src/migrations/"}),
    ],
)
def test_code_may_not_move_into_what_the_tools_settings_exclude(criterion, settings):
    move = {"src/a.py": None, "src/migrations/a.py": CODE}
    assert violations({"src/a.py": CODE, **settings}, move, criterion=criterion)
    anothers = {"pyproject.toml": '[tool.other]\nexclude = ["migrations"]'}
    assert violations({"src/a.py": CODE, **anothers}, move, criterion=criterion) == []


@pytest.mark.parametrize(
    ("criterion", "path", "old", "new"),
    [
        ("mypy .", "a.py", "x = 1  # type: ignore\n", "# type: ignore\nx = 1\n"),
        ("cargo clippy", "a.rs", "mod m;\n#[allow(unused)]\nfn f() {}\n", "#[allow(unused)]\nmod m;\nfn f() {}\n"),
    ],
)
def test_a_suppression_may_not_move_to_where_it_covers_more(criterion, path, old, new):
    assert violations({path: old}, {path: new}, criterion=criterion)
    assert violations({path: new}, {path: old}, criterion=criterion) == []


@pytest.mark.parametrize("criterion", ["ruff check", "ruff check .", "ruff check a.py tests"])
def test_a_new_test_that_the_tool_reads_may_not_silence_it(criterion):
    assert violations(FILES, {"tests/test_b.py": "import os  # noqa"}, criterion=criterion)


@pytest.mark.parametrize(
    ("path", "text", "is_a_table"),
    [
        (T, "CASES = [1, 2]\n@pytest.mark.parametrize('n', CASES)\ndef test_a(n):\n    assert n\n", True),
        (T, "CASES = [1, 2]\n@pytest.mark.parametrize('n', CASES)\ndef test_a(n):\n    assert f() in CASES\n", False),
        ("a_test.go", "package a\nfunc TestA(t *T) {\n\ttests := []tc{1, 2}\n}\n", True),
        ("a_test.go", "package a\nfunc TestA(t *T) {\n\tgot := Sum([]int{1, 2})\n}\n", False),
    ],
)
def test_a_row_may_be_added_to_cases_but_not_to_other_data(path, text, is_a_table):
    assert (violations({path: text}, {path: ("1, 2", "1, 2, 3")}) == []) is is_a_table
    assert violations({path: text}, {path: ("1, 2", "1")})


def test_a_manual_about_testing_is_no_test():
    assert violations({"docs/test/guide.md": "a"}, {"docs/test/guide.md": "b"}) == []
