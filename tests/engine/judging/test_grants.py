import pytest

from goalmake.engine.judging.grants import listed_files, pattern
from goalmake.judge.guards.patterns import Patterns

EXISTING = {"Makefile", "go.mod", "tests/test_a.py", "tests/my data.txt", "tests/data/one"}
BOTH = ["tests/test_a.py", "go.mod"]


@pytest.mark.parametrize(
    "text",
    [
        "- `tests/test_a.py`: it pins `src/a.py`\n- `go.mod`: for `x/y.z`",
        "* tests/test_a.py (the greeting changes; see b.py)\n* ./go.mod - one module",
        "1. **tests/test_a.py**: why\n2. **`go.mod`** — why",
        "- [ ] `tests/test_a.py::test_old`\n- [x] `/go.mod:3`",
        "- `tests/test_a.py` and `go.mod`: both name `old.py`",
        "- **tests/test_a.py:** old.py is gone\n- [go.mod](../go.mod)",
        "tests/test_a.py, go.mod",
        "`tests/test_a.py`\n`go.mod`",
        "We must change `tests/test_a.py` and `go.mod`.",
        "- Update `tests/test_a.py` to match `b.py`\n- Add `uuid` to `go.mod`",
        "| File | Why |\n|---|---|\n| `tests/test_a.py` | `b.py` changes |\n| go.mod | uuid |",
        "```\ntests/test_a.py  # old greeting\ngo.mod\n```",
        "- Tests:\n  - `tests/test_a.py`\n    - because of `b.py`\n- Manifests:\n  - `go.mod`",
        "- `tests/test_a.py`: the old line no longer\n  holds, as in `b.py`\n- `go.mod`\n- `go.sum`: no change needed",
        "These change:\n\n- tests/test_a.py\n- go.mod\n\nThese must not:\n\n- `Makefile`",
        "These must not change:\n\n- `Makefile`\n\nThese do:\n\n- tests/test_a.py\n- go.mod",
        "- `tests/test_a.py`\n- `go.mod`\n- Do not touch `Makefile`\n\nNo other files, e.g. `b.py`.",
        "It cannot be built without changing these:\n- `tests/test_a.py`\n- `go.mod`",
        "- `tests/test_a.py`\n- `go.mod`\n- `Makefile` (read-only)\n- `go.sum`: keep as is",
        "- Tests: none\n- `tests/test_a.py`\n- `go.mod`\n- `tests/test_a.py` again",
    ],
)
def test_ways_of_listing_files(text):
    assert listed_files(text, EXISTING) == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "None",
        "- None.",
        "_None._ The feature leaves `go.mod` alone.",
        "None.\n\n- `go.mod` already has it",
        "- N/A",
        "(none)",
        "No protected files need to change, not even `go.mod`.",
        "Existing tests such as `tests/test_a.py` stay unchanged.",
        "- `go.mod` must not be changed",
        "- tests are only added",
        "The following must not be modified:\n\n`go.mod`\n\ntests/test_a.py",
        "- `../outside.txt`\n- `/`\n- `*`",
        "<!-- `go.mod` -->",
    ],
)
def test_ways_of_listing_nothing(text):
    assert listed_files(text, EXISTING) == []


def test_unusual_names_are_granted_exactly():
    text = (
        "- Makefile\n- `tests/my data.txt`\n- `tests/data`\n- `app/[id].test.ts`\n- `e2e/*.py`\n- `.npmrc`\n- none.py"
    )
    granted = Patterns(map(pattern, listed_files(text, EXISTING)))

    meant = ["Makefile", "tests/my data.txt", "tests/data/one", "app/[id].test.ts", "e2e/a.py", ".npmrc", "none.py"]
    assert [path for path in meant if path not in granted] == []
    assert not any(path in granted for path in ["sub/Makefile", "app/i.test.ts", "x/e2e/a.py", "tests/test_a.py"])
