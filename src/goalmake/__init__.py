"""Make for coding agents. `install` is the whole Python API; everything else is private."""

from typing import Any

__all__ = ["install"]


def install(namespace: dict[str, Any]) -> None:
    """Add the pipelines to a dodo file as doit tasks: `goalmake.install(globals())`."""
    from goalmake.doit_ext.tasks import add_tasks

    add_tasks(namespace)
