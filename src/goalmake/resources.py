"""Where goalmake's data is: what ships with it, what a repository overrides, and what it keeps for the user."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the data folders inside the package; a source checkout has them at its top.
BUNDLED = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent.parent
OWN = ".goalmake"


def search_path(root: Path, folder: str) -> list[Path]:
    """The places for "pipelines", "prompts" or "templates": the repository's own, then the bundled."""
    return [root / OWN / folder, BUNDLED / folder]


def state_home() -> Path:
    """The user's folder for checkouts and quota records."""
    base = os.environ.get("XDG_STATE_HOME", "")
    return ((Path(base) if base.startswith("/") else Path.home() / ".local/state") / "goalmake").resolve()


def shown(path: Path, root: Path) -> str:
    """A path as messages give it: from the repository's top where it is inside it."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
