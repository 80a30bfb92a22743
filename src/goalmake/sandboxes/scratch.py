"""Folders that belong to one session, and names for paths that a search path cannot hold."""

import contextlib
import hashlib
import os
import stat
import tempfile
from pathlib import Path

from goalmake import files
from goalmake.errors import Refused


def temporary_root() -> Path:
    """This user's folder among the temporary files. It is short, since a socket's path must fit in 104 bytes."""
    folder = Path(tempfile.gettempdir(), f"goalmake-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise Refused("is not a folder of yours.", place=folder, remedy="Remove it, or set TMPDIR to another folder.")
    return folder


def create(parent: Path, owner: str) -> Path:
    """A new private folder that `remove_all` finds after a crash."""
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{digest(owner)}-", dir=parent))


def remove_all(parent: Path, owner: str) -> None:
    for folder in parent.glob(f"{digest(owner)}-*"):
        files.remove(folder)


def empty(folder: Path) -> None:
    """Delete what is in a folder. The folder itself stays, since a container may have it mounted."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    for entry in folder.iterdir():
        files.remove(entry)


def listable(path: Path, links: Path | None = None) -> Path:
    """The path, or a link to it if it holds the colon that separates PATH's entries.

    The link has the same name in every session, because installers write it into scripts.
    """
    if os.pathsep not in str(path):
        return path
    link = (links or temporary_root()) / digest(str(path))
    with contextlib.suppress(FileExistsError):
        link.symlink_to(path)
    return link


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:10]
