"""A user's own pipelines, and how they sit in doit."""

import pytest

from tests.support.project import goal, reply

NOTES = """\
description: Draft release notes and check them.
inputs:
  audience: {default: users}
stages:
  draft: {agent: draft.md, target: 01_DRAFT.md}
  test: {run: "{{ verify }}"}
  page: {render: page.md, target: 02_PAGE.md}
"""


@pytest.fixture
def notes(project):
    project.write(".goalmake/pipelines/notes.yaml", "\ufeff" + NOTES.replace("\n", "\r\n"))
    project.write(".goalmake/prompts/draft.md", 'Write for {{ audience }}. {% include "tone.md" %}')
    project.write(".goalmake/prompts/tone.md", "Be brief.")
    project.write(".goalmake/templates/page.md", "# Notes\n{{ stages.draft.text }}")
    project.script("draft", "echo Draft $call")
    return project


def ran(output):
    return [line.split()[1] for line in output.splitlines() if line.startswith(".  ")]


def test_staleness_goes_by_content_and_the_same_output_stops_the_ripple(notes):
    assert ran(notes.run("doit", "notes", "task=t")) == ["notes:draft", "notes:test", "notes:page"]

    notes.write(".goalmake/pipelines/notes.yaml", "# A comment.\n" + NOTES.replace("draft.md", "draft.md, model: big"))
    assert ran(notes.run("doit", "notes", "task=t", "audience=users")) == []

    notes.write(".goalmake/prompts/tone.md", "Be briefer.")
    notes.script("draft", "echo Draft 1")
    assert "its prompt tone.md changed" in notes.run("doit", "info", "notes:draft", "task=t", code=None)
    assert ran(notes.run("doit", "docs/features/t/02_PAGE.md", "task=t")) == ["notes:draft"]

    notes.write("health.txt", "bad\n")
    notes.commit()
    output = notes.run("doit", "notes", "task=t", code=1)
    assert ran(output) == ["notes:test"] and "HEALTH-IS-BAD" in output
    assert "notes:page (not run, since test did not pass)" in output


def test_a_hand_edit_is_used_and_backed_up_before_it_is_replaced(notes):
    notes.run("doit", "notes", "task=t")
    notes.artifact("01_DRAFT.md").write_text("My own {{ words }}\n")
    assert ran(notes.run("doit", "notes", "task=t")) == ["notes:test", "notes:page"]
    assert "My own {{ words }}" in notes.artifact("02_PAGE.md").read_text()

    assert "01_DRAFT.md.1.bak" in notes.run("doit", "notes", "task=t", "audience=admins")
    assert notes.artifact("01_DRAFT.md.1.bak").read_text() == "My own {{ words }}\n"
    assert "Draft 2" in notes.artifact("02_PAGE.md").read_text()


def test_any_judge_can_send_work_back_a_bounded_number_of_times(project):
    pipeline = """\
stages:
  draft: {agent: draft.md, target: DRAFT.md}
  short:
    run: test $(echo {{ stages.draft.text }} | wc -w) -le 2 || { echo TOO-LONG; exit 1; }
    on_fail: {goto: draft, max: 2}
"""
    project.write(".goalmake/pipelines/motto.yaml", pipeline)
    project.write(".goalmake/prompts/draft.md", "A motto.{% for point in feedback %} {{ point.text }}{% endfor %}")
    project.script("draft", reply(f"Far too long; $(touch {project.home}/ran)"), {4: "echo Be brief"})
    project.run("goalmake", "motto", "task=t", code=1)
    assert "-as motto:short" in project.run("goalmake", "motto", "task=t", code=1)
    assert project.calls() == 3 and "TOO-LONG" in project.prompt("draft", 2)
    assert not (project.home / "ran").exists()

    project.write(".goalmake/pipelines/motto.yaml", pipeline.replace("max: 2", "max: 3"))
    project.run("goalmake", "motto", "task=t")


def test_no_judge_is_left_behind_by_a_back_edge_or_by_coming_first(project):
    pipeline = """\
stages:
  checks: {verify: all}
  develop: {develop: work.md, judges: [checks]}
  lint: {run: test ! -e lint.txt}
  review: {agent: work.md, needs: develop, verdict: true, on_fail: {goto: develop, max: 1}}
"""
    project.write(".goalmake/pipelines/mine.yaml", pipeline)
    project.write(".goalmake/prompts/work.md", "Work.")
    project.script("develop", "touch first.txt", {2: "touch lint.txt"})
    project.script("review", "echo Verdict: APPROVED", {1: "echo Verdict: CHANGES REQUIRED"})
    project.run("doit", "mine", "task=t", code=1)
    assert project.state()["stages"]["lint"]["status"] == "failed"

    (project.worktree() / "health.txt").write_text("bad\n")
    assert "HEALTH-IS-BAD" in project.run("doit", "-s", "mine:checks", "task=t", code=1)


@pytest.mark.parametrize("before", ["qa", "deliver"])
@pytest.mark.slow
def test_a_check_added_to_a_bundled_pipeline_counts_against_success(project, before):
    stage = f"audit: {{run: 'test -e {project.desk}/audited', before: {before}}}"
    project.write(".goalmake/pipelines/goal.yaml", f"extends: goal\nstages:\n  {stage}\n")
    project.goal(code=1, until="<= 2", pull_request="true")
    delivery = project.artifact("07_DELIVERY.md").read_text()
    assert delivery.startswith("# FAILED") and "## audit fails" in delivery and "doit -as goal:audit" in delivery
    assert project.state()["stages"]["publish"]["status"] == ("blocked" if before == "qa" else "passed")

    (project.desk / "audited").touch()
    project.run("doit", "-as", "goal:audit", "task=t")
    project.run("doit", "goal", "task=t")
    assert (project.state()["verdict"], project.calls("develop")) == ("GOAL ACHIEVED", 1)


@pytest.mark.slow
def test_a_condition_that_names_a_failed_check_decides_what_it_means(project):
    stages = """\
  advice: {run: 'false', before: deliver}
  deliver: {success: {PASSABLE: stages.advice.failed, GOAL ACHIEVED: true}}
"""
    project.write(".goalmake/pipelines/goal.yaml", f"extends: goal\nstages:\n{stages}")
    project.goal(until="<= 2")
    assert project.state()["verdict"] == "PASSABLE"


@pytest.mark.slow
def test_a_users_names_and_an_agents_words_are_left_alone(project):
    pipeline = """\
inputs: {previous: {default: none}}
stages:
  items: {agent: items.md, target: ITEMS.md}
  page: {render: page.md, target: PAGE.md}
  sign: {approve: page}
"""
    project.write(".goalmake/pipelines/mine.yaml", pipeline)
    project.write(".goalmake/prompts/items.md", "Since {{ previous }}.")
    project.write(".goalmake/templates/page.md", "{{ stages.items.text }}")
    text = "- Verdict: blocked by legal\n\nVerdict: APPROVED"
    project.script("items", reply(text))
    project.run("doit", "mine", "task=t", "previous=v1.2", "agent=nobody", code=3)
    project.run("doit", "mine", "task=t", "agent=scripted", code=75)
    assert (project.prompt("items", 1), project.artifact("PAGE.md").read_text()) == ("Since v1.2.", f"{text}\n")

    project.run("goalmake", "reject", "t", "No")
    project.run("doit", "mine", "task=t", code=1)
    project.run("doit", "-as", "mine:sign", "task=t", code=75)
    project.artifact("ITEMS.md").unlink()
    assert "lost its target" in project.run("doit", "-s", "mine:page", "task=t", code=3)


def test_a_refused_follower_does_not_take_a_plan(project):
    project.write(".goalmake/pipelines/plan.yaml", "stages:\n  think: {run: 'true'}\n  write: {agent: plan.md}\n")
    project.write(".goalmake/prompts/plan.md", "Plan.")
    project.script("write", "echo A plan.")
    project.run("doit", "plan", "task=t")
    project.goal(until="banana", code=3)
    project.run("doit", "plan", "task=t")
    assert project.calls() == 1


def test_an_agent_that_fails_is_tried_again_by_the_next_command(notes):
    notes.script("draft", "echo Fine", {1: "exit 1", 2: "exit 1"})
    assert "draft-2.agent.log" in notes.run("doit", "notes", "task=t", code=1)
    notes.run("doit", "notes", "task=t")
    assert notes.calls() == 3


def test_the_repositorys_own_tasks_are_undisturbed_even_by_a_broken_pipeline(notes):
    own = "def task_hello():\n    return {'actions': ['echo x >> said'], 'file_dep': ['health.txt']}\n\n\n"
    notes.write("dodo.py", own + (notes.root / "dodo.py").read_text())
    notes.write(".goalmake/pipelines/broken.yaml", "stages: [")
    notes.run("doit")
    notes.run("doit", "notes:draft", "task=t")
    notes.run("doit", "hello")
    assert ((notes.root / "said").read_text(), notes.calls()) == ("x\n", 1)

    listed = notes.run("doit", "list", "--all", "-s", "task=t")
    assert all(line in listed for line in ("U notes:draft", "R notes:page", "R goal:qa", "U hello", "BROKEN"))
    assert "broken.yaml:1" in notes.run("doit", "broken", "task=t", code=3)


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["goal:q"], 'Did you mean "qa"?'),
        (["forget", "goal"], "goalmake clean"),
        (["-n", "2", "goal"], "candidates="),
        (["-s", "goal:qa"], "Leave out -s"),
    ],
)
def test_what_doit_cannot_do_with_a_pipeline_is_refused(project, argv, words):
    assert words in project.run("doit", *argv, *goal(), code=3)


def test_an_ejected_pipeline_is_not_stale_until_it_is_edited(project):
    project.goal(until="<= 2")
    assert "Wrote .goalmake/prompts/_attempt.md" in project.run("goalmake", "eject", "goal")
    assert ran(project.run("doit", "goal", "task=t")) == []
    project.write(".goalmake/prompts/goal_qa.md", "Be harsh on {{ goal }}.")
    assert "Kept your .goalmake/prompts/goal_qa.md" in project.run("goalmake", "eject", "goal")
    project.run("doit", "goal", "task=t")
    assert project.prompt("qa", 2) == "Be harsh on Do the chores."
