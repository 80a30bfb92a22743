"""Tasks that each release stored must open, whole, and go on. Add a folder for a new format; never change one."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from goalmake.state import record

FORMATS = sorted(Path(__file__).with_name("formats").iterdir())


def test_the_present_format_has_a_folder():
    assert str(record.VERSION) in [folder.name for folder in FORMATS]


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_stored_tasks_go_on_in_a_new_clone(project, folder):
    shutil.copytree(folder / "features", project.root / "docs/features")
    with (folder / "repository.export").open() as export:
        subprocess.run(["git", "fast-import", "--quiet", "--force"], stdin=export, cwd=project.root, check=True)
    project.write("prd.md", project.git("show", "main:prd.md"))

    project.run("doit", "goal", "task=goal", "max_iterations=3")
    project.run("doit", "backlog", "task=backlog", "max_runs=2")
    assert "waiting for approval" in project.run("goalmake", "status", "feature")

    assert project.calls("develop") == 2
    for slug in ("goal", "backlog"):
        stored = json.loads((folder / "features" / slug / "goal_state.json").read_text())["history"]
        history = project.state(slug)["history"]
        assert all(old.items() <= new.items() for old, new in zip(stored, history[:-1], strict=True))
