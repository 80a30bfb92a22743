"""Ways of blinding the criterion's tool: suppression comments, and moving code out of its sight."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from goalmake.judge.guards import conventions
from goalmake.judge.guards.conventions import Tool
from goalmake.judge.guards.edit import LINK, Edit

_CODES = re.compile(r"[\s:=\[(]*((?:[\w@/:.-]+(?:\s*,\s*|\s+(?=[A-Z]+\d))?)*)")


@dataclass(frozen=True)
class _Silencer:
    path: str
    marker: str
    codes: frozenset[str]  # Empty when it silences everything.
    code: str  # The rest of its line.

    def covers(self, other: "_Silencer") -> bool:
        """Whether the other is this one kept, narrowed, or moved: within the file, or elsewhere with its line."""
        same = self.marker == other.marker and (self.path == other.path or self.code == other.code)
        return same and (not self.codes or (bool(other.codes) and other.codes <= self.codes))


def new_silencers(edits: Sequence[Edit], tools: Sequence[Tool]) -> Iterator[tuple[str, str]]:
    for tool in (tool for tool in tools if tool.silencers):
        read = [edit for edit in edits if tool.examines(edit.path)]
        now = [found for edit in read for found in _silencers(edit.path, edit.new, tool)]
        spare = [found for edit in read for found in _silencers(edit.path, edit.old, tool)] if now else []
        for silencer in sorted(now, key=lambda found: found not in spare):
            earlier = silencer if silencer in spare else next((old for old in spare if old.covers(silencer)), None)
            if earlier:
                spare.remove(earlier)
            else:
                rule = f'A new or wider "{silencer.marker}" hides findings from the criterion. Fix what it reports.'
                yield silencer.path, rule


def _silencers(path: str, text: str, tool: Tool) -> Iterator[_Silencer]:
    for match in re.finditer(tool.silencers, text, re.IGNORECASE):
        before = text[max(0, match.start() - 200) : match.start()].rpartition("\n")[2]
        after = text[match.end() : match.end() + 500]
        after = after if match[0].endswith("(") else after.partition("\n")[0]
        listed = _CODES.match(after)
        codes = set(re.findall(r"[\w@/:.-]+", listed[1] if listed else "")) - {"-", "--"}
        if match[0].lower().endswith(("noqa", "ignore")) and not after.lstrip().startswith((":", "[")):
            codes = set()  # Words that follow a bare marker are a remark.
        marker = re.sub(r"(?<=[#:])\s*", " ", " ".join(match[0].lower().split())) if match[0][0] == "#" else match[0]
        yield _Silencer(
            path, marker.replace("# [", "#[").replace("# !", "#!"), frozenset(codes), "".join(before.split())
        )


def hidden(edits: Sequence[Edit], tools: Sequence[Tool], examined: Collection[str]) -> Iterator[tuple[str, str]]:
    """Files that were moved, much as they were, to where the criterion's tool does not look."""

    def in_sight(path: str, tool: Tool, roots: list[str]) -> bool:
        below = not roots or any(f"{path}/".startswith(f"{root}/") for root in roots)
        return below and tool.examines(path) and path not in conventions.paths("unexamined")

    for tool in (tool for tool in tools if tool.reads):
        for gone in (edit for edit in edits if edit.change.new_mode in (None, LINK) and tool.examines(edit.path)):
            named = any(gone.path.startswith(f"{root}/") for root in examined)
            roots = list(examined) if named else []
            for new in (edit for edit in edits if edit.added and not in_sight(edit.path, tool, roots)):
                if in_sight(gone.path, tool, roots) and _mostly_in(gone.old, new.new):
                    yield new.path, f"This moves {gone.path} to where the criterion's tool does not look."


def _mostly_in(old: str, new: str) -> bool:
    lines = set(old.split("\n")) - {""}
    return bool(lines) and len(lines & set(new.split("\n"))) >= 0.8 * len(lines)
