"""What stands under an item, and what it inherits from the headings and items above it."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from goalmake.backlog.items import DEFAULT_PRIORITY
from goalmake.backlog.prd import marks
from goalmake.backlog.prd.marks import Mention
from goalmake.backlog.prd.notes import Notes
from goalmake.backlog.prd.outline import Document, Node

_DONE = re.compile(r"[\W_]*(?:done|completed?|closed|finished|shipped|implemented|yes|x)\b|\W*[✅✔✓☑]", re.I)
_DONE_HEADING = re.compile(r"\W*(?:done|completed?|finished|shipped)(?: tasks| items| features)?\W*", re.I)
_DONE_SUFFIX = re.compile(r"(?:✅|[(\[](?:done|completed?)[)\]]|\s[\u2013\u2014-] (?-i:DONE))$", re.I)
_REFERENCE = re.compile(r"[_*]*(?:requirements?|leverage|validates)[_*]*:", re.I)
_CONTEXT = 2000  # How much of a parent's text each of its items repeats.


@dataclass
class Facts:
    """What a node says of itself, leaving out the items beneath it."""

    priority: int | None = None
    done: bool = False
    checks: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    waits: list[Mention] = field(default_factory=list)
    blocks: list[Mention] = field(default_factory=list)
    prose: str = ""


@dataclass(frozen=True)
class Entry:
    """An item, all but its id and links."""

    node: Node
    title: str
    section: str
    description: str
    criteria: str
    check: str
    priority: int
    done: bool


class Reader:
    """Reads each node once, however many items inherit from it."""

    def __init__(self, document: Document, items: list[Node], notes: Notes) -> None:
        self.document = document
        self._notes = notes
        self._items = set(items)
        self._holders = {parent for item in items for parent in item.ancestors()}
        self._facts: dict[Node, Facts] = {}

    def entry(self, node: Node) -> Entry:
        own = self.facts(node)
        parents = [parent for parent in node.ancestors() if parent.parent]
        above = [self.facts(parent) for parent in parents]
        priority = next((facts.priority for facts in (own, *above) if facts.priority is not None), DEFAULT_PRIORITY)
        section = " > ".join(parent.head.title[:100] for parent in reversed(parents) if parent.level != 1)
        context = [
            facts.prose[:_CONTEXT] for parent, facts in zip(parents, above, strict=True) if parent.kind == "bullet"
        ]
        if node.head.box not in (None, " ", "x"):
            self._notes.add(node.line, f"Read [{node.head.box}] as not done. To drop an item, strike it through.")
        return Entry(
            node=node,
            title=node.head.title,
            section=section,
            description="\n\n".join(filter(None, [own.prose, *context])),
            criteria="\n".join(f"- {criterion}" for criterion in own.criteria),
            check=own.checks[0] if len(own.checks) == 1 else " && ".join(f"(\n{check}\n)" for check in own.checks),
            priority=priority,
            done=own.done or (node.head.box is None and any(facts.done for facts in above)),
        )

    def facts(self, node: Node) -> Facts:
        if node not in self._facts:
            self._facts[node] = self._read(node)
        return self._facts[node]

    def _read(self, node: Node) -> Facts:
        head, is_item = node.head, node in self._items
        facts = Facts(head.priority, head.box == "x", [head.check] if head.check else [], waits=list(head.mentions))
        if not is_item and facts.priority is None:
            facts.priority = marks.group_priority(head.title)
        says_done = _DONE_SUFFIX.search(head.title[-20:]) if is_item else _DONE_HEADING.fullmatch(head.title)
        if says_done and head.box is None:
            self._notes.add(node.line, "Read this as done; what has an empty checkbox stays open.")
            facts.done = True
        if node.level == 1 and not is_item:  # What a document says of itself is not said of each item.
            return Facts()
        own = [child for child in node.children if child not in self._items and child not in self._holders]
        if not is_item:
            own = [child for child in own if child.kind != "section" or marks.field_name(child.head.title)]
        used: set[int] = set()
        self._gather(own, facts, used, as_criteria=is_item and node.kind == "bullet", loose=is_item)
        if is_item and node.kind == "section":
            boxes = [part.head.box for part in node.descendants() if part.head.box is not None]
            if head.box is None and set(boxes) == {"x"}:
                self._notes.add(node.line, "Read a task whose boxes are all ticked as done.")
                facts.done = True
        elif not is_item and facts.checks:
            self._notes.add(node.line, "Ignored the check of a group; give it to one of its items.")
        if is_item or node.kind == "bullet":
            facts.prose = self._prose(node, own, used)
        return facts

    def _gather(self, nodes: list[Node], facts: Facts, used: set[int], *, as_criteria: bool, loose: bool) -> None:
        for index, node in enumerate(nodes):
            if node.kind == "fence" or node.head.struck:
                continue
            fields = marks.fields(node.text) if node.head.box is None else marks.fields(node.text.partition("]")[2])
            if node.kind == "section" and (name := marks.field_name(node.head.title)):
                fields = [(name, "")]
            for name, value in fields:
                self._field(name, value, node, nodes[index + 1 : index + 2], facts, used)
            if not fields and loose and node.kind != "section":
                facts.waits += [
                    found for found in marks.mentions(node.text, node.line) if found.firm or not found.loose
                ]
            if as_criteria and not fields and _can_be_criterion(node):
                facts.criteria.append(_criterion(node))
                used.update(_own_lines(node))
            inner = as_criteria or any(name in ("criteria", "check") for name, _ in fields)
            if not any(name in ("depends", "needs", "blocks") for name, _ in fields):
                self._gather(node.children, facts, used, as_criteria=inner, loose=loose)

    def _field(self, name: str, value: str, node: Node, following: list[Node], facts: Facts, used: set[int]) -> None:
        if name == "priority":
            value = value or next((child.text for child in node.children), "")
            if (level := marks.priority(value)) is None:
                self._notes.add(
                    node.line, f'Ignored the priority "{value[:40]}"; use P0 to P4, or high, medium or low.'
                )
            facts.priority = facts.priority if level is None else level
        elif name == "status":
            facts.done |= bool(_DONE.match(value))
        elif name in ("depends", "needs", "blocks"):
            values = [(value, node.line), *((child.text, child.line) for child in node.children)]
            found = [Mention(marks.plain(text), line, firm=name != "needs") for text, line in values if text]
            (facts.blocks if name == "blocks" else facts.waits).extend(found)
        elif name == "check" and (commands := _commands(value, node, following)):
            facts.checks += commands
        elif value:
            facts.criteria.append(value)
            if name == "check":
                self._notes.add(node.line, "Read a check as a criterion; a command is one code span and nothing else.")
        if name != "needs" and (value or name == "criteria"):
            used.update(_own_lines(node))

    def _prose(self, node: Node, own: list[Node], used: set[int]) -> str:
        if node.kind == "row":
            return "\n".join(child.text for child in own if not marks.fields(child.text))
        spans = [(node.line + 1, node.end)] if node.kind == "section" else [(child.line, child.end) for child in own]
        lines = [
            self.document.lines[n - 1]
            for first, last in spans
            for n in range(first, min(last, len(self.document.lines)) + 1)
            if n not in used
        ]
        if node.kind == "section" and lines and re.fullmatch(r"\s*(?:=+|-+)\s*", lines[0]):  # A setext underline.
            del lines[0]
        return textwrap.dedent("\n".join(lines)).strip().removesuffix("\n---").strip()


def _own_lines(node: Node) -> Iterator[int]:
    yield from range(node.line, node.line + node.text.count("\n") + 1)


def _can_be_criterion(node: Node) -> bool:
    is_paragraph = node.kind == "text" and node.parent is not None and node.parent.kind == "section"
    return (node.kind == "bullet" or is_paragraph) and not _REFERENCE.match(node.text)


def _criterion(node: Node) -> str:
    return re.sub(r"^\[[ xX]?\]\s*", "", " ".join(node.text.split("\n")))


def _commands(value: str, node: Node, following: list[Node]) -> list[str]:
    """A check's command is its value, or else the code spans or the shell block right under it."""
    if value:
        return [command] if (command := marks.command(value)) else []
    below = node.children or following
    if below and below[0].kind == "fence":
        return [below[0].text.strip()] if below[0].language in ("sh", "bash", "shell", "zsh") else []
    return [command for child in node.children if (command := marks.command(child.text))]
