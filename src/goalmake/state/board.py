"""The table of tasks, `docs/tasks.md`. All other text in that file is the user's."""

import re
from pathlib import Path

from goalmake import files

_COLUMNS = ["slug", "mode", "stage", "budget"]


def set_row(path: Path, lock: Path, slug: str, cells: list[str] | None) -> None:
    """Write a task's mode, stage and budget, or with None remove its row."""
    with files.locked(lock):
        old = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
        if cells is None and not old:
            return
        newline = "\r\n" if "\r\n" in old else "\n"
        lines = (old or "# Tasks\n").replace("\r\n", "\n").removesuffix("\n").split("\n")
        header = next((index for index, line in enumerate(lines) if _cells(line.lower())[:4] == _COLUMNS), None)
        if header is None:
            header = len(lines) + 1
            lines += ["", _row(_COLUMNS), _row(["---"] * len(_COLUMNS))]
        index = header + 2
        while index < len(lines) and _cells(lines[index])[:1] not in ([], [slug]):
            index += 1
        found = _cells(lines[index]) if index < len(lines) else []
        lines[index : index + bool(found)] = [] if cells is None else [_row([slug, *cells, *found[4:]])]
        if (new := newline.join([*lines, ""])) != old:
            files.replace(path.resolve(), new.encode(errors="surrogateescape"))


def _cells(line: str) -> list[str]:
    line = line.lstrip("\ufeff").strip()
    if not line.startswith("|"):
        return []
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line[1:].removesuffix("|"))]


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
