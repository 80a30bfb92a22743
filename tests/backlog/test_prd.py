import json
import re
from pathlib import Path

import pytest

from goalmake.errors import Refused

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
SPELLINGS = {
    "as-is": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "stars": lambda text: re.sub(r"(?m)^( *)- ", r"\1* ", text),
    "numbers": lambda text: re.sub(r"(?m)^( *)- ", r"\g<1>1. ", text),
    "tabs": lambda text: re.sub(r"(?m)^( *)- ", lambda match: "\t" * (len(match[1]) // 2) + "-\t", text),
    "hard-spaces": lambda text: text.replace(" ", "\xa0"),
    "upper": str.upper,
    "lower": str.lower,
    "indented": lambda text: re.sub(r"(?m)^", "    ", text),
    "no-blank-lines": lambda text: text.replace("\n\n", "\n"),
}


def outline(parsed):
    """Each item as "title", with " done", " P0" and " <1,2" (the places that it waits for) where they apply."""
    places = {item.id: str(place) for place, item in enumerate(parsed.items, 1)}
    return [
        item.title
        + (" done" if item.status == "closed" else "")
        + (f" P{item.priority}" if item.priority != 2 else "")
        + (" <" + ",".join(places[other] for other in item.after) if item.after else "")
        for item in parsed.items
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", EXPECTED)
def test_samples(parse, name, spelling):
    items = parse(SPELLINGS[spelling]((SAMPLES / name).read_text())).items
    for item, wanted in zip(items, EXPECTED[name], strict=True):
        assert wanted["title"].lower() in item.title.lower()
        assert (item.status == "closed", item.priority) == (wanted.get("done", False), wanted.get("priority", 2))
        assert set(item.after) >= {items[place].id for place in wanted.get("after", [])}


SHAPES = {
    "spec-kit": (
        "# Tasks: X\n**Prerequisites**: plan.md (required)\n\n## Format: `[ID]`\n- **[P]**: Parallel\n"
        "## Phase 1: Setup\n- [ ] T001 A\n\n---\n\n## Phase 2: User Story 1 - Pay (Priority: P1) 🎯 MVP\n"
        "**Independent Test**: Pay once\n### Tests for User Story 1 (OPTIONAL - only if asked)\n"
        "**NOTE: Write these first**\n\n- [ ] T002 [P] [US1] B\n### Implementation for User Story 1\n"
        "- [ ] T003 [US1] C (depends on T002)\n## Phase 3: User Story 2 - Ship (Priority: P3)\n- [ ] T004 [US2] D\n"
        "## Phase N: Polish\n- [ ] T005 E\n## Dependencies & Execution Order\n- **Setup**: No dependencies\n"
        "## Validation Checklist\n- [ ] All contracts have tests\n",
        ["A", "B P1 <1", "C P1 <1,2", "D P3 <1", "E <2,3,4"],
    ),
    "criteria-as-checkboxes": ("## Features\n- A\n  - [ ] Works\n  - [ ] Is fast\n- B\n", ["A", "B"]),
    "prose-with-a-bullet": (
        "## Features\n### A\nWords.\n### B\nWords.\n- At most 10\n### C\nWords.\n",
        ["A", "B", "C"],
    ),
    "given-up": (
        "## Features\n- A\n  - Status: Cancelled\n- B (dropped)\n- C\n\nWe will NOT build:\n- D\n### Not in v1\n- E\n",
        ["C"],
    ),
    "given-up-in-a-table": ("| Task | Status |\n|-|-|\n| A | Won't do |\n| B | Not done |\n| C | Deferred |\n", ["B"]),
    "openspec": (
        "## 1. Core\n- [ ] 1.1 A\n  - Acceptance criteria:\n    - [ ] Works\n## 2. Verification\n- [x] 2.1 B\n",
        ["A", "B done"],
    ),
    "steps": (
        "# X Implementation Plan\n> Use `- [ ]` marks.\n\n## Global Constraints\n- Python\n### Task 1: A\n**Files:**\n"
        "- Create: `a.py`\n- Test: `t.py`\n\n- [x] **Step 1: Test**\n\n```python\nx\n```\n\n- [x] **Step 2: Commit**\n"
        "### Task 2: B\n**Step 1: Test**\n\nRun: `pytest`\n\n**Step 2: Code**\n## Final checks\n- [ ] Tests pass\n",
        ["A done", "B"],
    ),
    "ralph": (
        "## User Stories\n### US-001: A\n**Description:** As a user, I want it.\n\n**Acceptance Criteria:**\n- [ ] x\n"
        "### US-002: B\n**Priority:** High | **Depends on:** US-001\n## Functional Requirements\n- FR-1: C\n",
        ["A", "B P1 <1"],
    ),
    "taskmaster": (
        "<context>\n# Overview\nText\n# Core Features\n## Search\n- What it does: finds\n- How it works: an index\n"
        "## Export\n- **What it does**: writes\n</context>\n<PRD>\n# Risks and Mitigations\n- Slow\n</PRD>\n",
        ["Search", "Export"],
    ),
    "capabilities": (
        "### Capability: Data\n#### Feature: A\n- **Inputs**: rows\n#### Feature: B\n- **Depends on**: A\n",
        ["A", "B <1"],
    ),
    "kiro-requirements": (
        "## Requirements\n### Requirement 1: A\n#### Acceptance Criteria\n1. WHEN x THEN y\n### Requirement 2: B\n",
        ["A", "B"],
    ),
    "table": (
        "| ID | Task | Priority | Depends on | Status |\n|-|-|-|-|-|\n| T1 | A | High | - | Done |\n"
        "| T2 | B | P0 | T1 | todo |\n| T3 | ~~C~~ | | | |\n| T4 | D | | T1, T2, T3 | |\n",
        ["A done P1", "B P0 <1", "D <1,2"],
    ),
    "setext": (
        "Shop\n====\n\nFeatures\n--------\n1. A\n2. B (after 1)\n\nNon-goals\n---\n- C\n",
        ["A", "B (after 1) <1"],
    ),
    "bold": ("**Features**\n\n- **A**\n- **B**: b\n\n**Out of scope:**\n- C\n", ["A", "B: b"]),
    "bold-stories": ("**US-1: A**\n- [ ] x\n\n**US-2: B**\nDepends on: US-1\n", ["A", "B <1"]),
    "prose-features": ("## Features\n### A\nText.\n### B\nMore.\n", ["A", "B"]),
    "ranges": (
        "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n- [ ] T004 D (depends on T001-T003)\n"
        "- [ ] T005 E (blocked by T002\u2013003)\n- [ ] T006 F, depends on T001 through T002 and T005.\n",
        ["A", "B", "C", "D <1,2,3", "E <2,3", "F, depends on T001 through T002 and T005. <1,2,5"],
    ),
    "parent": (
        "- [ ] 1. P (P1)\n  - [ ] 1.1 A\n  - [ ] 1.2 B\n- [ ] 2. Q\n  - Depends on: 1\n  - [ ] 2.1 C\n",
        ["A P1", "B P1", "C <1,2"],
    ),
    "phase": ("## Phase 1\n- [ ] A\n## Extras\n- [ ] B (depends on Phase 1)\n", ["A", "B <1"]),
    "written-order-wins": ("## Phase 1\n- [ ] T1 A (depends on T2)\n## Phase 2\n- [ ] T2 B\n", ["A <2", "B"]),
    "by-title": (
        "- [ ] Pay and go\n- [ ] B (depends on Pay and go)\n  - Blocks: C\n- [ ] C\n",
        ["Pay and go", "B <1", "C <2"],
    ),
    "priorities": (
        "- [ ] [P0] A\n- [ ] B (Priority: P1)\n- [ ] C [low]\n- [ ] P4: D\n- [ ] E (optional)\n- [ ] High scores\n",
        ["A P0", "B P1", "C P3", "D P4", "E P3", "High scores"],
    ),
    "moscow": (
        "## Features\n### Must have\n- A\n- B\n### Could have\n- C\n### Won't have\n- D\n",
        ["A P1", "B P1", "C P3"],
    ),
    "marks": (
        "- [~] A\n- [-] B\n- [ ] ~~C~~\n- ~~[ ] D~~\n- [ ] ~~E~~ F\n-[X] G\n- [] H\n",
        ["A", "B", "~~E~~ F", "G done", "H"],
    ),
    "not-ids": (
        "- [ ] UTF-8 names\n- [ ] UTF-8 paths\n- [ ] Lock after 3 tries\n"
        "- [ ] Cost depends on 2 things\n- [ ] Use __init__ and `(P0)`\n",
        ["UTF-8 names", "UTF-8 paths", "Lock after 3 tries", "Cost depends on 2 things", "Use __init__ and `(P0)`"],
    ),
    "german": (
        "## Überblick\n- X\n## Funktionen\n- Größe ändern\n- Löschen\n  - Priorität: hoch\n",
        ["Größe ändern", "Löschen P1"],
    ),
    "unknown-language": ("# Kauppa\n## Ominaisuudet\n- Ostoskori\n- 検索\n", ["Ostoskori", "検索"]),
    "ticks-in-titles": ("## Features\n- [ ] Show a ✅\n- __B b__ ✅\n", ["Show a ✅", "B b ✅ done"]),
    "colours": ("\x1b[31m- [ ] A\x1b[0m\n", ["A"]),
    "links": ("## Features\n- [x](http://x) A\n", ["[x](http://x) A"]),
    "some-ticked": ("## Features\n- [x] A\n- B\n", ["A done", "B"]),
    "details": ("<details>\n<summary>More</summary>\n- [ ] A <!-- later -->\n</details>\n", ["A"]),
    "over-indented": ("- [ ] P\n        - [ ] A\n        - [ ] B\n", ["A", "B"]),
    "only-some-have-fields": (
        "# Plan\n## Milestone 1\n### 1.1 A\nText.\n### 1.2 B\n**Acceptance criteria:**\n- x\n"
        "## Milestone 2\n### 2.1 C\nDepends on: 1.1\n### 2.2 D\n## Risks\n### Time\nShort.\n",
        ["A", "B", "C <1,2", "D <1,2"],
    ),
    "between-tasks": (
        "# App\n## A\nPriority: low\n## B\nText.\n## C\nPriority: high\n## Hosting\nText.\n",
        ["A P3", "B", "C P1"],
    ),
    "paragraphs": (
        "**FR-1:** A\nwraps\n**FR-2:** B (depends on FR-1)\nPriority: high\n\nText.\n\nAs a user, I want C.\n",
        ["A wraps", "B P1 <1", "As a user, I want C."],
    ),
    "wont": ("| ID | Task | Priority |\n|-|-|-|\n| R1 | A | Must |\n| R2 | B | Won't |\n", ["A P1"]),
    "in-words": (
        '- [ ] A - low priority\n- [ ] B, blocked by "A"\n- [ ] Cost depends on A\n',
        ["A P3", 'B, blocked by "A" <1', "Cost depends on A"],
    ),
    "restarting-numbers": ("## One\n1. [ ] A\n## Two\n1. [ ] B\n2. [ ] C (depends on 1)\n", ["A", "B", "C <2"]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(parse, shape):
    text, expected = SHAPES[shape]
    assert outline(parse(text)) == expected


@pytest.mark.parametrize(
    ("text", "check", "criteria"),
    [
        ("- [ ] A\n  - Check: `pytest -k a`\n", "pytest -k a", ""),
        ("- [ ] A\n  Verify: run `ls **/*.py`\n", "ls **/*.py", ""),
        ("- [ ] A (check: `test -f a`)\n", "test -f a", ""),
        ("### Task 1: A\n**Verify:**\n```sh\nmake a\n```\n", "make a", ""),
        ("- [ ] A\n  - Check: `a || b`\n  - Check: `c`\n", "(\na || b\n) && (\nc\n)", ""),
        ("- [ ] A\n  - Verify: rm is not needed\n", "", "- rm is not needed"),
        ("- [ ] A\n  - Verify: `total()` returns `3`\n", "", "- `total()` returns `3`"),
    ],
)
def test_only_a_code_span_is_a_check(parse, text, check, criteria):
    (item,) = parse(text).items
    assert (item.title, item.check, item.acceptance_criteria) == ("A", check, criteria)


def test_a_task_keeps_its_steps_and_code(parse):
    body = "- [ ] Step 1: Test\n\n```python\nassert x\n```"
    assert parse(f"### Task 1: A\n\n{body}\n\n---\n\n### Task 2: B\n").items[0].description == body


def test_what_is_ignored_or_assumed_is_said(parse):
    text = "## Goals\n- Fast\n- Small\n## Tasks\n- [-] A (depends on luck)\n- [ ] ~~B~~\n### C\nText.\n"
    assert set(parse(text).notes) == {
        "prd.md:7: Ignored a heading among the work; if it is an item, write it as the others are.",
        'prd.md:2: Ignored a list item under "Goals". (Also at 3.)',
        "prd.md:5: Read checkboxes as the items.",
        "prd.md:5: Read [-] as not done. To drop an item, strike it through.",
        'prd.md:5: Ignored the dependency "luck", which names no item.',
        "prd.md:6: Ignored an item that is struck through.",
    }


@pytest.mark.parametrize("name", ["#1", "task 1", "T001", "Phase 1"])
def test_a_sentence_that_depends_on_an_id_which_no_item_has_is_noted(parse, name):
    notes = parse(f"## Tasks\n- [ ] Store\n- [ ] List, depends on {name}\n- [ ] Dates, depends on the locale\n").notes
    assert [note for note in notes if "dependency" in note] == [
        f'prd.md:3: Ignored the dependency "{name}", which names no item.'
    ]


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("", 1, "no work items"),
        ("# Shop\n## Overview\n- Background\n", 3, "no work items"),
        ("\n- [ ] T1 A (depends on T2)\n- [ ] T2 B (depends on T1)\n", 2, "cycle"),
        ("- [ ] T1 A (depends on T1)\n", 1, "cycle"),
        ("- [ ] T001 A\n- [ ] T002 B\n  - Depends on: T009\n", 3, '"T009", an unknown id'),
        ("- [ ] A\n- [ ] B (depends on US-7)\n", 2, "unknown id"),
        ("- [ ] Add a basket\n- [ ] B (depends on Add a baskit)\n", 2, "not the title"),
        ("## A\n- [ ] T001 A\n## B\n- [ ] t001 B\n", 4, "already used on line 2"),
        ("### US-1: A\n### US-1: B\n", 2, "already used"),
        ("- [ ] A\n\n```\n- [ ] B\n", 3, "fence is never closed"),
        ("- [ ] A\n\n```sh\n- [ ] B\n```sh\nx\n```\n", 3, "fence is never closed"),
        ("- [ ] A\n\n<!-- x\n- [ ] B\n", 3, "comment is never closed"),
        ("- [ ] A\n- [ ] B <!-- x\n", 2, "comment is never closed"),
    ],
)
def test_bad_input_is_refused_with_its_line(parse, text, line, problem):
    with pytest.raises(Refused, match=problem) as refusal:
        parse(text)
    assert refusal.value.place == f"prd.md:{line}" and refusal.value.remedy


def test_over_five_megabytes_is_refused(parse):
    with pytest.raises(Refused, match="5 MB"):
        parse("- [ ] A\n" * 700_000)


def test_a_long_title_is_cut_and_kept_in_the_description(parse):
    (item,) = parse("- [ ] " + "ä" * 5000).items
    assert len(item.title.encode()) <= 500 and item.description == "ä" * 5000


def test_links_between_large_phases_do_not_multiply(parse):
    items = parse("".join(f"## Phase {n}\n" + "- [ ] A\n" * 100 for n in (1, 2))).items
    assert sum(len(item.after) for item in items) == 199
