"""The conversation, through a pseudo-terminal."""

import re
from contextlib import contextmanager

import pexpect
import pytest

from tests.support.feature import REQUEST, Feature, question, spec
from tests.support.project import COMMANDS, Project, chores, reply, wait_for

APPROVE = "Approve? [y]es, [c]hange, [e]dit, [l]ater: "
SPEC = "02_SOLUTION_DESIGN.md"


class Terminal:
    def __init__(self, child):
        self.child = child
        self.output = ""

    def after(self, prompt, typed=None):
        self.child.expect_exact(prompt)
        self.output += self.child.before + self.child.after
        if typed is not None:
            self.child.send(typed)

    def answer(self, asked, typed):
        self.after(asked)
        self.after("> ", typed)

    @property
    def screen(self):
        """What is left to read once the cursor's moves and erasures are played out."""
        rows, row, column = [""], 0, 0
        for count, command, character in re.findall(r"\x1b\[([?\d;]*)([A-Za-z])|(.)", self.output, re.DOTALL):
            if command == "A":
                row -= int(count or 1)
            elif command == "K":
                rows[row] = "" if count == "2" else rows[row][:column]
            elif character == "\r":
                column = 0
            elif character == "\n":
                row += 1
                rows += [""] * (row == len(rows))
            elif character:
                rows[row] = rows[row][:column].ljust(column) + character + rows[row][column + 1 :]
                column += 1
        return "\n".join(each.rstrip() for each in rows)


@contextmanager
def terminal(project, *words, code=0):
    env = project.env | {"TERM": "xterm"}
    options = {"cwd": project.root, "env": env, "encoding": "utf-8", "timeout": 120, "dimensions": (50, 200)}
    with pexpect.spawn(str(COMMANDS / "doit"), list(words), **options) as child:
        session = Terminal(child)
        yield session
        session.output += child.read()
        assert child.wait() == code, session.screen


@pytest.fixture
def project(tmp_path):
    return Feature(tmp_path)


def test_one_conversation_from_request_to_delivery(project):
    project.script(
        "clarify", reply("Greet.\n\nVerdict: READY"), {1: question("Which language?"), 2: question("Where?")}
    )
    project.script("spec", reply(spec("Second draft.", "\n### Protected Files\n- `go.mod`\n")), {1: reply(spec())})
    project.program("my editor", '#!/bin/sh\nread -r word; sed "s/$1/$word/" "$2" > "$2.new" && mv "$2.new" "$2"\n')
    project.env["EDITOR"] = "echo Editing; 'my editor' Second"

    with terminal(project, "feature", "task=t") as session:
        session.answer("What should be built?", "Add a greeting\r")
        session.answer("Which language?", "Welsh\r")
        session.answer("Where?", "\r")
        session.after(APPROVE, "maybe\r")
        session.after(APPROVE, "c\r")
        session.after("What should change? ", "Add a module\r")
        session.after(APPROVE, "e\r")
        session.after("Editing", "Edited\r")
        session.after(APPROVE, "y\r")

    screen = session.screen
    assert re.search(r"\nQuestion 1 of at most 3:\n\nWhich language\?\n\n\(Enter.*\n> Welsh\n", screen), screen
    assert f"\n{APPROVE}c\nWhat should change? Add a module\n" in screen
    assert f"\n{APPROVE}maybe\nType one of" in screen
    assert spec() in screen
    assert "Edited draft.\n" in screen and f"protected files: go.mod\n{APPROVE}y\n" in screen
    assert re.search("[⠀-⣿]", session.output) and not re.search("[⠀-⣿]", screen)  # The spinner came and went.
    assert "DELIVERED" in screen
    assert "Welsh" in project.prompt("clarify", 2) and "Decide for yourself." in project.prompt("clarify", 3)
    assert "Add a module" in project.prompt("spec", 2)
    assert "Edited draft." in project.prompt("gate", 3) and "Edited draft." in project.prompt("develop", 1)


@pytest.mark.slow
def test_whatever_is_left_for_later_is_asked_again(project):
    project.script("clarify", reply("Greet.\n\nVerdict: READY"), {1: question("Which language?")})
    project.env["EDITOR"] = "no-such-editor"

    with terminal(project, "feature", "task=t", REQUEST, code=75) as session:
        session.answer("Which language?", "\x04")
    assert "goalmake answer t" in session.screen
    with terminal(project, "feature", "task=t", code=130) as session:
        session.answer("Which language?", "Welsh\r")
        session.after(APPROVE, "\x03")
    with terminal(project, "feature", "task=t", code=75) as session:
        session.after(APPROVE, "e\r")
        session.after("Set EDITOR to another.")
        session.after(APPROVE, "\r")
        session.after(APPROVE, "l\r")

    assert "goalmake approve t" in session.screen
    assert project.counts("clarify", "spec", "gate", "develop") == [2, 1, 1, 0]


@pytest.mark.slow
def test_only_the_text_that_was_shown_is_approved(project):
    gate = (project.desk / "gate.sh").read_text()
    project.script("gate", f'until [ -e "$desk/go" ]; do sleep 0.05; done; {gate}')

    with terminal(project, "feature", "task=t", REQUEST, code=75) as session:
        wait_for(lambda: project.calls("gate"))
        session.after("feature:gate", "y\r")  # Typed ahead.
        (project.desk / "go").touch()
        session.after(APPROVE)
        project.write(f"docs/features/t/{SPEC}", spec("Changed elsewhere."))
        session.child.send("y\r")
        session.after("Changed elsewhere.")
        session.after(APPROVE, "l\r")

    assert project.counts("gate", "develop") == [2, 0]


def test_a_goal_asks_for_its_inputs_and_proposes_a_scope(tmp_path):
    project = Project(tmp_path, chores() | {"src/todo.txt": "one\n", "tests/data.txt": "", "docs.d/a": ""})
    project.script("develop", ": > src/todo.txt; echo Did it.")

    with terminal(project, "goal", "task=t") as session:
        session.answer("What is the goal", "Empty the list\r")
        session.answer("Which command measures it?", "wc -l < src/todo.txt\r")
        session.answer("What must the number be?", "<= 0\r")
        session.answer("(Enter for src/,tests/, or - for none.)", "\r")

    assert "GOAL ACHIEVED" in session.screen
    assert "scope: src/,tests/" in project.artifact("task.yaml").read_text()
