"""Ways of blinding the criterion's tool: suppression comments, and moving code out of its sight."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from goalmake.judge.guards import conventions
from goalmake.judge.guards.conventions import Tool
from goalmake.judge.guards.edit import Edit

_MOSTLY = 0.8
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
    """Files whose code was moved, much as it was, to where the criterion's tool does not look."""
    for tool in (tool for tool in tools if tool.reads):
        for source in (edit for edit in edits if not edit.added and tool.examines(edit.path)):
            roots = list(examined) if _below(source.path, examined) else []
            if not _in_sight(source.path, tool, roots):
                continue
            lines = _lines(source.old)
            lost = lines - _lines(source.new)
            if not lost or len(lost) < _MOSTLY * len(lines):
                continue
            for target in (edit for edit in edits if not _in_sight(edit.path, tool, roots)):
                gained = _lines(target.new) - _lines(target.old)
                moved = len(lost & gained)
                # A line or two, such as an import, may turn up in a longer file by chance.
                if moved >= _MOSTLY * len(lost) and moved >= min(3, len(gained) / 2):
                    yield target.path, f"This moves {source.path} to where the criterion's tool does not look."


def _below(path: str, roots: Collection[str]) -> bool:
    return any(fnmatchcase(f"{path}/", f"{root}/*") for root in roots)


def _in_sight(path: str, tool: Tool, roots: Collection[str]) -> bool:
    below = not roots or _below(path, roots)
    return below and tool.examines(path) and path not in conventions.paths("unexamined")


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}
