"""A `Project` whose commands run in a real sandbox."""

import os

import pytest

from tests.support.project import Project

ISOLATED = [pytest.param("docker", marks=pytest.mark.slow), pytest.param("bubblewrap", marks=pytest.mark.slow)]


def sandboxed(request, kind, files=None, **sandbox):
    """The scripted agent's desk is mounted, writable. `request` is pytest's, for the parts that the sandbox needs."""
    project = Project(request.getfixturevalue("tmp_path"), files)
    if kind == "docker":
        sandbox["image"] = request.getfixturevalue("docker_image")
        project.env["DOCKER_HOST"] = os.environ["DOCKER_HOST"]
    else:
        request.getfixturevalue("tool")("bwrap")
    mounts = [{"source": str(project.desk), "writable": True}, *sandbox.pop("mounts", ())]
    project.configure(sandbox={"kind": kind, "mounts": mounts, **sandbox})
    project.commit("Choose a sandbox")
    return project
