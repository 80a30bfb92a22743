"""The example projects, taken to delivery by their README's command, with their own settings and real toolchains."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from tests.support.feature import Feature
from tests.support.project import qa_reply, reply

EXAMPLES = Path(__file__).parents[2] / "examples"

MOST_COMMON = """
def most_common(text, n):
    from collections import Counter

    return [word for word, _ in Counter(words(text)).most_common()]
"""
MOST_COMMON_TEST = """
    def test_most_common(self):
        from wordcount import most_common

        self.assertEqual(most_common("a b b", 1), ["b"])
"""
SHORT = """package slug
import "strings"
func Short(title string,n int)string{
words:=strings.Split(Make(title),"-")
return strings.Join(words[:n],"-")
}"""
SHORT_TEST = """package slug
import "testing"
func TestShort(t *testing.T){ if got:=Short("A b",3);got!="a-b"{t.Errorf("got %q",got)} }"""


def example(folder, name):
    source = EXAMPLES / name
    paths = (path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    project = Feature(folder, {str(path.relative_to(source)): path.read_bytes() for path in paths})
    project.env["AGENT_HARNESS_CONFIG"] = json.dumps(project.settings["agents"]["harnesses"])
    project.env["AGENT_HARNESS_CHAIN"] = "scripted"
    return project


def deliver(project, slug):
    command = shlex.split(re.search(r"goalmake feature .*", (project.root / "README.md").read_text())[0])
    project.run(*command, "sandbox=none", code=75)
    project.run("goalmake", "approve", slug)
    assert "# DELIVERED" in project.run(*command)
    assert project.outcomes(slug) == ["regression", "kept"]
    (subject,) = project.subjects(slug)
    assert subject.startswith("feat: Add ")
    return project.artifact("07_DELIVERY.md", slug).read_text()


def test_the_python_example(tmp_path):
    project = example(tmp_path, "wordcount")
    first = f"{reply(MOST_COMMON)} >> wordcount.py; {reply(MOST_COMMON_TEST)} >> tests/test_words.py; echo Added it."
    project.script(
        "develop", "sed 's/most_common()/most_common(n)/' wordcount.py > new; mv new wordcount.py", {1: first}
    )
    project.script("qa", qa_reply("""python3 -c 'import wordcount; assert wordcount.most_common("", 2) == []'"""))

    assert "3 tests passed" in deliver(project, "common")

    assert "FAIL: test_most_common" in project.prompt("develop", 2)


@pytest.mark.slow
def test_the_go_example(tmp_path, tool):
    project = example(tmp_path, "slug")
    project.env["PATH"] += os.pathsep + str(tool("go").parent)
    if "GOCACHE" in os.environ:  # A cold one takes longer than all the rest.
        project.env["GOCACHE"] = os.environ["GOCACHE"]
    mended = SHORT.replace("return", "if n>len(words){n=len(words)}\nreturn")
    first = f"{reply(SHORT)} > short.go; {reply(SHORT_TEST)} > short_test.go; echo Added Short."
    project.script("develop", f"{reply(mended)} > short.go; echo Bounded n.", {1: first})
    project.script("qa", qa_reply('go test -run Short ./...\ntest -z "$(gofmt -l .)"'))

    assert "2 tests passed" in deliver(project, "short")

    assert "slice bounds out of range" in project.prompt("develop", 2)
    assert "func Short(title string, n int) string {\n\twords := " in project.on_branch("short.go", "short")
