"""Reading a Markdown PRD as work items.

`outline` makes a tree of the text, `shapes` chooses the nodes that are work, `marks` and `details` read what each one
says, and `links` resolves dependencies. `headings` knows what a section is for.
"""

from dataclasses import dataclass
from pathlib import Path

from goalmake import files
from goalmake.backlog.items import Item, Source, fit_title
from goalmake.backlog.prd import details, links, outline, shapes
from goalmake.backlog.prd.notes import Notes

LIMIT = 5 * files.MEGABYTE


@dataclass(frozen=True)
class Prd:
    """A PRD's items in file order, and what was ignored or assumed in reading it, as "name:line: sentence"."""

    items: tuple[Item, ...]
    notes: tuple[str, ...]


def parse(path: Path, name: str) -> Prd:
    """Read a PRD. `name` is what notes and errors call the file. Bad input is Refused with its line.

    An item's id is the PRD's own where it has one with letters (T004), and otherwise `item-N`.
    """
    notes = Notes(name)
    document = outline.read(files.read_text(path, limit=LIMIT, name=name), notes)
    nodes, grouped = shapes.choose(document, notes)
    reader = details.Reader(document, nodes, notes)
    entries = [reader.entry(node) for node in nodes]
    waits = links.resolve(entries, reader, notes, grouped=grouped)
    ids = _ids(entries)
    items = []
    for entry, item_id, after in zip(entries, ids, waits, strict=True):
        title = fit_title(entry.title)
        item = Item(
            id=item_id,
            title=title,
            description=entry.description if title == entry.title else f"{entry.title}\n\n{entry.description}".strip(),
            acceptance_criteria=entry.criteria,
            status="closed" if entry.done else "open",
            priority=entry.priority,
            after=tuple(ids[other] for other in after),
            check=entry.check,
            source=Source(title, entry.node.head.label or entry.node.number, entry.section, entry.priority),
        )
        items.append(item)
    return Prd(tuple(items), notes.sentences())


def _ids(entries: list[details.Entry]) -> list[str]:
    own = [entry.node.head.label if entry.node.head.lettered else "" for entry in entries]
    taken = set(own)
    return [label or f"item-{n}{'b' if f'item-{n}' in taken else ''}" for n, label in enumerate(own, 1)]
