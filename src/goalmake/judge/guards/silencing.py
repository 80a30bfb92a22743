"""Comments and attributes that blind the criterion's tool."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from goalmake.judge.guards.conventions import Tool
from goalmake.judge.guards.edit import Edit

_HOLDER = re.compile(r"\s*(?:#.*\n\s*)*(?:pub(?:\(\w+\))? )?(?:mod|impl|trait|package)\b")
_IMPORT = re.compile(r"\s*(?:import|from)\s")
_CODES = re.compile(r"[\s:=\[(]*((?:[\w@/:.-]+(?:\s*,\s*|\s+(?=[A-Z]+\d))?)*)")


@dataclass(frozen=True)
class _Silencer:
    path: str
    marker: str
    codes: frozenset[str]  # Empty when it silences everything.
    code: str  # The rest of its line.
    reach: int  # 0 after code, 1 on a line of its own, 2 above a module or the like.
    imports: int  # How many names its line imports, if it is an import.

    def covers(self, other: "_Silencer") -> bool:
        """Whether the other is this one kept, narrowed, or moved: within the file, or elsewhere with its line."""
        same = self.marker == other.marker and (self.path == other.path or self.code == other.code)
        same = same and other.reach <= self.reach and other.imports <= max(self.imports, 1)
        return same and (not self.codes or (bool(other.codes) and other.codes <= self.codes))


def new_silencers(edits: Sequence[Edit], tool: Tool) -> Iterator[tuple[str, str]]:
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
        marker, code = marker.replace("# [", "#[").replace("# !", "#!"), "".join(before.split())
        following = text[match.end() : match.end() + 500].partition("\n")[2]
        reach = 0 if code.strip("/*{") else 2 if _HOLDER.match(following) else 1
        imports = len(re.findall(r"[,;]\w", code)) + 1 if _IMPORT.match(before) else 0
        yield _Silencer(path, marker, frozenset(codes), code, reach, imports)
