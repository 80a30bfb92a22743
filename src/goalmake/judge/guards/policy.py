"""What guards are asked to enforce, and what they answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Policy:
    scope: tuple[str, ...] = ()  # Gitignore patterns, like `allow` and `own`.
    allow: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()  # The shell commands of verify_all, build, format and stop_if.
    criterion: str = ""
    scripts: tuple[str, ...] = ()  # The paths of further scripts that judge the attempt.
    own: tuple[str, ...] = ()  # Files of goalmake's that settings place, such as the artifact folder.
    dependencies: Literal["free", "frozen"] = "free"


@dataclass(frozen=True)
class Violation:
    """`rule` is for the agent. `allow` is a pattern for the path, and `remedy` the input that lifts the rule."""

    path: str
    rule: str
    allow: str
    remedy: str
