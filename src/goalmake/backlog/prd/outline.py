"""A PRD as a tree of sections, list items and table rows, read as its author saw it."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from goalmake import markdown
from goalmake.backlog.prd import headings, marks
from goalmake.backlog.prd.notes import Notes

if TYPE_CHECKING:
    from markdown_it.token import Token

BOLD, LEAD_IN = 7, 8  # The levels of a bold line, and of a line that introduces the one list after it.

_SPACES = {**dict.fromkeys([0xA0, 0x202F, 0x3000, *range(0x2000, 0x200B)], " "), **dict.fromkeys([0x200B, 0xFEFF])}
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=(?:#.*\n)*[\w\"-]+[ \t]*[:=])(?s:.*?)\n(?:\1|\.\.\.)[ \t]*(?=\n|$)"
)
_MARKER = re.compile(
    r"([ \t]*)(?:(\d{1,4})[.)][ \t]+|[•◦▪\u2013][ \t]*|[-*+](?:\t[ \t]*| {2,}|(?=\[.?\] ))|(?=\[[ xX]\] |[☐☑] ))"
)
_TAG_LINE = re.compile(r"\s*(?:</?(?!pre|script|style)[A-Za-z][\w-]*(?:\s[^<>]*)?>\s*|<summary>.*</summary>\s*)+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # In text pasted from a terminal.
_BULLET = re.compile(r"\s*[-*+] +(?=\S)")
_CHECKBOX = re.compile(r"^(?:<!--)?[ \t]*[-*+] +\[.?\]", re.M)
_BOLD_LINE = re.compile(r"(\*\*|__)((?:(?!\1).){1,300})\1(:?|\s+[(\[].{0,100}[)\]])\s*")
_COMMENT = re.compile(rf"{marks.CODE}|(?P<open>(?<!\\)<!--)(?:.{{0,2000}}?(?P<close>-->))?", re.S)


@dataclass(eq=False)
class Node:
    """A part of the document, from `line` to `end` inclusive, counted from 1."""

    kind: Literal["section", "bullet", "text", "fence", "row"]
    line: int
    end: int
    text: str = ""
    level: int = 0  # Of a section; 0 is the whole document.
    number: str = ""  # In a numbered list.
    language: str = ""  # Of a fence.
    cells: dict[str, str] = field(default_factory=dict)  # Of a row, by column.
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)

    @cached_property
    def head(self) -> marks.Head:
        return marks.head(self.text, self.line) if self.kind not in ("text", "fence") else marks.Head()

    @cached_property
    def role(self) -> headings.Role:
        return headings.role(self.head.title) if self.kind == "section" and not self.is_named else ""

    @property
    def is_named(self) -> bool:
        """Whether it says that it is a piece of work, as "US-001" and "Task 3" do."""
        return bool(self.head.lettered or self.head.noun)

    def add(self, child: "Node") -> "Node":
        child.parent = self
        self.children.append(child)
        return child

    def ancestors(self) -> Iterator["Node"]:
        """From its parent outwards."""
        node = self.parent
        while node:
            yield node
            node = node.parent

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()


@dataclass(frozen=True)
class Document:
    root: Node
    lines: list[str]


def read(text: str, notes: Notes) -> Document:
    """Build the tree. An unclosed fence or comment is refused, since it would hide the work after it."""
    text = _COLOUR.sub("", text).translate(_SPACES)
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    lines = textwrap.dedent(text).split("\n")
    builder = _Builder(lines, notes)
    builder.build(markdown.tokens("\n".join(map(_regular, lines)) + "\n", inline=False))
    return Document(builder.root, lines)


def _regular(line: str) -> str:
    """Lists as people type them, made into lists as CommonMark nests them. A lone tag would hide the lines below it."""
    if _TAG_LINE.fullmatch(line[:1000]):
        return ""
    marker = _MARKER.match(line)
    return f"{marker[1]}- {line[marker.end() :]}" if marker else line


class _Builder:
    def __init__(self, lines: list[str], notes: Notes) -> None:
        self.root = Node("section", 1, len(lines))
        self._lines, self._notes = lines, notes
        self._section = self.root
        self._bullets: list[Node] = []

    def build(self, tokens: "list[Token]") -> None:
        quoted = 0
        for index, token in enumerate(tokens):
            quoted += token.nesting if token.tag == "blockquote" else 0
            line, end = (token.map[0] + 1, token.map[1]) if token.map else (0, 0)
            if token.type in ("fence", "html_block", "code_block") or (quoted and token.type == "inline"):
                self._verbatim(token, line, end)
            elif not quoted:
                self._structure(tokens, index, line, end)

    def _structure(self, tokens: "list[Token]", index: int, line: int, end: int) -> None:
        token = tokens[index]
        if token.type == "list_item_open":
            self._bullets.append(self._bullet(line, end))
        elif token.type == "list_item_close":
            self._bullets.pop()
        elif token.type in ("heading_open", "paragraph_open"):
            text = self._uncommented(tokens[index + 1].content, line)
            if self._bullets:
                self._in_bullet(text, line)
            elif token.type == "heading_open":
                self._open(text, int(token.tag[1]), line)
            else:
                self._paragraph(text, line, before_list=index + 3 < len(tokens) and tokens[index + 3].tag == "ul")
        elif token.type == "table_open":
            self._table(tokens, index)

    def _add(self, node: Node) -> Node:
        return (self._bullets[-1] if self._bullets else self._section).add(node)

    def _bullet(self, line: int, end: int) -> Node:
        marker = _MARKER.match(self._lines[line - 1])
        return self._add(Node("bullet", line, end, number=(marker and marker[2]) or ""))

    def _open(self, title: str, level: int, line: int) -> None:
        self._close(level, line)
        self._section = self._section.add(Node("section", line, len(self._lines), title, level))

    def _close(self, level: int, line: int) -> None:
        while self._section.parent and self._section.level >= level:
            self._section.end = line - 1
            self._section = self._section.parent

    def _paragraph(self, text: str, first: int, *, before_list: bool) -> None:
        self._close(LEAD_IN, first)
        lines = text.split("\n")
        for line, words in enumerate(lines, first):
            bold = _BOLD_LINE.fullmatch(words)
            label = words.rstrip("*_ ").endswith((":", "\uff1a"))
            if bold and line == first and not label and not marks.fields(words) and not marks.field_name(bold[2]):
                self._open(words, BOLD, line)
            elif before_list and line == first + len(lines) - 1 and (bold or label or headings.phase(words)):
                self._open(words, LEAD_IN, line)
            else:
                self._add(Node("text", line, line, words))

    def _in_bullet(self, text: str, first: int) -> None:
        """A bullet's title runs to its first field. A sub-bullet that is indented too far is still a sub-bullet."""
        bullet = self._bullets[-1]
        title: list[str] = []
        for line, words in enumerate(text.split("\n"), first):
            if line > first and (marker := _BULLET.match(words)):
                self._bullet(line, line).text = words[marker.end() :]
            elif bullet.text or bullet.children or (title and (marks.fields(words) or title[-1].endswith("**"))):
                bullet.add(Node("text", line, line, words.strip()))
            else:
                title.append(words.strip())
        bullet.text = bullet.text or "\n".join(title)

    def _table(self, tokens: "list[Token]", index: int) -> None:
        rows: list[tuple[int, list[str]]] = []
        while (token := tokens[index]).type != "table_close":
            if token.type == "tr_open" and token.map:
                rows.append((token.map[0] + 1, []))
            elif token.type == "inline":
                rows[-1][1].append(token.content)
            index += 1
        columns = [marks.plain(cell).casefold() for cell in rows[0][1]]
        for line, cells in rows[1:]:
            self._add(Node("row", line, line, cells=dict(zip(columns, cells, strict=False))))

    def _verbatim(self, token: "Token", line: int, end: int) -> None:
        if token.type == "fence":
            reopened = re.search(rf"^{token.markup}\w", token.content, re.M) and token.info not in ("md", "markdown")
            if token.content.count("\n") == end - line or reopened:
                remedy = f"End it with a line of {token.markup}, indented like the opening one."
                raise self._notes.refusal(line, "this code fence is never closed.", remedy)
            self._add(Node("fence", line, end, token.content, language=token.info.strip().lower()))
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            comment, closer, _ = token.content.partition("-->")
            if not closer or re.search(r"\n *<!--", comment):
                raise self._notes.refusal(line, "this comment is never closed.", "End it with -->.")
        if _CHECKBOX.search(token.content) or (token.type == "inline" and token.content.startswith("[ ]")):
            self._notes.add(line, "Ignored checkboxes in code, a comment or a quotation.")

    def _uncommented(self, text: str, line: int) -> str:
        def blank(match: re.Match[str]) -> str:
            if match["open"] and not match["close"]:
                place = line + text.count("\n", 0, match.start())
                raise self._notes.refusal(
                    place, "this comment is never closed.", "End it with --> in the same paragraph."
                )
            return "\n" * match[0].count("\n") if match["open"] else match[0]

        return _COMMENT.sub(blank, text) if "<!--" in text else text
