"""Gitignore patterns."""

import re
from collections.abc import Iterable

from goalmake.errors import Refused


class Patterns:
    """`path in patterns` tells whether they match a file, or a folder above it."""

    def __init__(self, lines: Iterable[str], place: str = "") -> None:
        from pathspec import GitIgnoreSpec

        self.lines = tuple(line.strip() for line in lines if line.strip())
        try:
            self._spec = GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", line) for line in self.lines)
        except (ValueError, re.error) as error:
            remedy = "Give gitignore patterns with commas between them, such as src/,*.md."
            raise Refused(f"not a pattern: {error}.", place=place, remedy=remedy) from None

    def __contains__(self, path: str) -> bool:
        return bool(self.lines) and self._spec.match_file(path)


def escape(path: str) -> str:
    """A pattern for this path that can stand in a comma-separated list."""
    return re.sub(r"[,\x00-\x1f]|^ | $", "?", re.sub(r"[\\*?\[\]]|^[!#]", r"\\\g<0>", path))
