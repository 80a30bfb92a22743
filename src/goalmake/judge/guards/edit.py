"""One changed file, whose versions are read only when a rule asks for them."""

import posixpath
from functools import cached_property

from goalmake.model import Change, Tree

LINK, SUBMODULE = "120000", "160000"
_LANGUAGES = {".py": "python", ".go": "go", ".rs": "rust"} | dict.fromkeys(
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), "javascript"
)


def language_of(path: str) -> str:
    return _LANGUAGES.get(posixpath.splitext(path)[1], "")


def decode(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


class Edit:
    """`base` is the file at the task's base, `old` on the branch and `new` in the attempt; empty where absent."""

    def __init__(self, change: Change, base: Tree, before: Tree, after: Tree) -> None:
        self.change = change
        self.path = change.path
        self.folder, self.name = posixpath.split(change.path)
        self.language = language_of(change.path)
        self.added = change.old_mode is None
        self.deleted = change.new_mode is None
        self.after = after
        self._base, self._before = base, before

    @cached_property
    def _at_base(self) -> bytes | None:
        return self._base.read(self.path)

    @property
    def in_base(self) -> bool:
        return self._at_base is not None

    def base_has_sibling(self, suffix: str) -> bool:
        """This reads the whole list of files, so it is asked only before a rejection."""
        return any(path.endswith(suffix) and posixpath.dirname(path) == self.folder for path in self._base.paths())

    @cached_property
    def base(self) -> str:
        return decode(self._at_base)

    @cached_property
    def old(self) -> str:
        return "" if self.added else decode(self._before.read(self.path))

    @cached_property
    def new(self) -> str:
        return "" if self.deleted else decode(self.after.read(self.path))
