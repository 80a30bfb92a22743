"""Which parts of a PRD are its items. The first shape that fits is taken, and what it leaves out is noted."""

import re
from collections.abc import Iterator

from goalmake.backlog.prd import headings, marks
from goalmake.backlog.prd.notes import Notes
from goalmake.backlog.prd.outline import BOLD, LEAD_IN, Document, Node

_WORK = ("tasks", "features", "roadmap")
_TITLE_COLUMNS = ("title", "task", "task name", "feature", "story", "user story", "requirement", "item", "work item")
_OTHER_TITLE_COLUMNS = (
    "name",
    "summary",
    "description",
    "task description",
    "what",
    "aufgabe",
    "tarea",
    "tâche",
    "任务",
)
_ID_COLUMNS = ("id", "#", "no", "no.", "nr", "key", "ref", "task id", "task #", "story id", "req id")
_DESCRIBES = re.compile(r"(what it does|why it.s important|how it works|description|inputs|outputs|behaviou?r)\b", re.I)
_STORY = re.compile(r"as an? .{1,80}\bI (?:want|can|need|would like)\b", re.I)
_GIVEN_UP = r"won.?t|will not|cancell?ed|dropped|deferred|postponed|rejected|abandoned|obsolete|out of scope"
_DROPPED = re.compile(rf"[\W_]*(?:{_GIVEN_UP})\b", re.I)
_DROPPED_TITLE = re.compile(rf"[(\[](?:{_GIVEN_UP})(?: do| fix)?[)\]]$", re.I)
_REMEDY = 'List the work as checkboxes ("- [ ] Add a basket"), or as bullets under a "## Features" heading.'


def choose(document: Document, notes: Notes) -> tuple[list[Node], bool]:
    """The items in file order, and whether they are plain bullets, which wait for the first of their group."""
    sections = list(_sections(document.root))
    shape, nodes = next(((shape, nodes) for shape, nodes in _shapes(sections) if nodes), ("", []))
    nodes.sort(key=lambda node: node.line)
    items = [node for node in nodes if _is_wanted(node, notes)]
    if not items:
        line = next((node.line for node in document.root.descendants() if node.kind == "bullet"), 1)
        raise notes.refusal(line, "no work items were found.", _REMEDY)
    notes.add(items[0].line, f"Read {shape} as the items.")
    _note_ignored(document.root, {*nodes}, {parent for node in nodes for parent in node.ancestors()}, notes)
    return items, "bullets" in shape


def _shapes(sections: list[Node]) -> Iterator[tuple[str, list[Node]]]:
    wanted = [section for section in sections if _context(section) != "background"]
    boxes = [box for section in sections if not _has_ticked_criteria(section) for box in _checkboxes(section)]
    if tasks := _task_headings(sections[0]):
        tasks += _plain_peers(tasks, wanted)
        inside = {node for task in tasks for node in task.descendants()}
        beside = [box for box in boxes if box not in inside]
        if not any(box.head.lettered for box in beside) or any(task.head.lettered for task in tasks):
            labels = {task.head.label for task in tasks if task.head.label}  # A list of contents may repeat them.
            beside = [box for box in beside if box.head.label not in labels and _is_announced(box)]
            yield "task headings", tasks + beside
    listed = [box for box in boxes if _context(box) != "background" or box.head.label]
    yield "checkboxes", listed + _plain_neighbours(listed)
    yield "table rows", [row for section in wanted for row in section.children if _read_row(row)]
    for role in _WORK:
        yield f"bullets under a heading of {role}", _all_features([each for each in wanted if _context(each) == role])
    bullets = [bullet for section in wanted for bullet in _bullets(section)]
    yield "bullets with ids", [bullet for bullet in bullets if bullet.is_named]
    yield "checkboxes, though no heading announces work,", boxes
    yield "all top-level bullets, since no heading announces work,", bullets
    yield "numbered headings", [section for section in wanted if section.head.label and not _subsections(section)]
    yield "lines with ids, and user stories,", [line for section in wanted for line in _statements(section)]


def _sections(section: Node) -> Iterator[Node]:
    yield section
    for child in section.children:
        if child.kind == "section" and child.role != "excluded":
            yield from _sections(child)


def _subsections(section: Node) -> list[Node]:
    return [child for child in section.children if child.kind == "section" and not _is_detail(child)]


def _bullets(node: Node) -> list[Node]:
    return [child for child in node.children if child.kind == "bullet"]


def _context(node: Node) -> headings.Role:
    """The role of the nearest heading that has one. A document's title yields to a work heading within it."""
    for part in (node, *node.ancestors()):
        if part.kind == "section" and _is_detail(part):
            return "background"
        if part.role and not _is_mere_title(part):
            outer = _context(part.parent) if part.parent and part.role in _WORK else ""
            return outer if outer in _WORK else part.role
    return ""


def _is_mere_title(section: Node) -> bool:
    return section.level == 1 and section.line <= 20 and any(child.role in _WORK for child in section.children[:200])


def _is_announced(box: Node) -> bool:
    under_work_heading = any(part.role in _WORK and part.level > 1 for part in box.ancestors())
    return box.head.lettered or (under_work_heading and _context(box) != "background")


def _is_detail(node: Node) -> bool:
    """Whether it is a part of an item, such as its criteria."""
    name = marks.field_name(node.head.title)
    if node.kind == "section":
        return name == "criteria" or (node.level == LEAD_IN and bool(name))
    return node.head.box is None and (name == "criteria" or bool(marks.fields(node.text)))


def _checkboxes(node: Node) -> Iterator[Node]:
    """The checkboxes with no checkbox under them, other than criteria and steps."""
    for bullet in _bullets(node):
        if node.kind == "bullet" and (_is_detail(bullet) or bullet.head.noun == "step"):
            continue
        if node.kind == "bullet" and any(
            child.line < bullet.line and _is_criteria(child) for child in node.children[:5]
        ):
            continue
        inner = list(_checkboxes(bullet))
        yield from inner or ([bullet] if bullet.head.box is not None else [])


def _has_ticked_criteria(section: Node) -> bool:
    """Whether it is a plain list of features, of which only some have checkboxes beneath them."""
    bullets = [bullet for bullet in _bullets(section) if not _is_detail(bullet)]
    if any(bullet.head.box is not None or _members(bullet) != [bullet] for bullet in bullets):
        return False
    boxes = [list(_checkboxes(bullet)) for bullet in bullets]
    is_mixed = any(boxes) and not all(boxes) and not any(box.head.label for each in boxes for box in each)
    return is_mixed and _context(section) == "features"


def _is_criteria(node: Node) -> bool:
    return node.kind == "text" and marks.field_name(node.text) == "criteria"


def _plain_neighbours(boxes: list[Node]) -> list[Node]:
    """In a list of features where only some have a checkbox, the others are work too."""
    sections = dict.fromkeys(box.parent for box in boxes if box.parent and box.parent.kind == "section")
    bullets = (bullet for section in sections for bullet in _bullets(section) if not any(_checkboxes(bullet)))
    return [
        bullet
        for bullet in bullets
        if bullet.head.box is None and not _is_detail(bullet) and (bullet.is_named or _context(bullet) == "features")
    ]


def _task_headings(section: Node) -> list[Node]:
    """The innermost headings that are each one piece of work. A task keeps its steps, and yields to ids beneath it."""
    inner = [task for child in _subsections(section) if child.role != "excluded" for task in _task_headings(child)]
    if not section.level or section.level == LEAD_IN or headings.phase(section.head.title):
        return inner
    boxes = [box for part in _sections(section) if not _is_detail(part) for box in _checkboxes(part)]
    if section.is_named or section.head.box is not None:
        parts = [node for node in inner if node.head.noun != "step" and (node.is_named or not section.head.label)]
        named = [box for box in boxes if box.head.lettered and not box.head.label.casefold().startswith("ac")]
        if parts or named or (section.level == 1 and not section.head.label):
            return parts
        return [] if section.head.noun == "step" and boxes else [section]
    described = any(_is_detail(child) or _DESCRIBES.match(child.head.title) for child in section.children[:20])
    fields = any(
        name != "status"
        for child in section.children[:20]
        if child.kind == "text"
        for name, _ in marks.fields(child.text)
    )
    listing = not section.head.label and any(
        not _is_detail(b) and not _DESCRIBES.match(b.head.title) for b in _bullets(section)
    )
    is_item = (described or fields) and not (inner or boxes or listing or section.role or section.level == 1)
    return [section] if is_item and _context(section) != "background" else inner


def _plain_peers(tasks: list[Node], sections: list[Node]) -> list[Node]:
    """Where a heading is a task only because it has criteria or fields, those like it that have none are tasks too."""
    plain = [task for task in tasks if not task.is_named and task.head.box is None]
    kinds = {(task.level, _context(task)) for task in plain}
    taken = {node for task in tasks for node in (task, *task.ancestors(), *task.descendants())}
    return [
        section
        for section in sections
        if (section.level, context := _context(section)) in kinds
        and (context in _WORK or plain[0].line < section.line < plain[-1].line)
        and not (section in taken or section.role or headings.phase(section.head.title))
        and not (_subsections(section) or any(_checkboxes(section)))
    ]


def _statements(section: Node) -> list[Node]:
    """Work that is written as paragraphs. Each is given the text of its wrapped lines, as a bullet would have."""
    found: list[Node] = []
    for line in [child for child in section.children if child.kind == "text"]:
        if marks.head(line.text, line.line).lettered or _STORY.match(marks.plain(line.text)):
            found.append(line)
        elif found and found[-1].end + 1 == line.line:
            found[-1].end = line.line
            section.children.remove(line)
            if marks.fields(line.text):
                found[-1].add(line)
            else:
                found[-1].text += f"\n{line.text}"
    for line in found:
        line.head = marks.head(line.text, line.line)
    return found


def _all_features(sections: list[Node]) -> list[Node]:
    own = {section: _features(section) for section in sections}
    in_prose = {section.parent for section, features in own.items() if features == [section]}
    own |= {section: [section] for section in sections if section.parent in in_prose and _opens_in_prose(section)}
    return [node for features in own.values() for node in features]


def _features(section: Node) -> list[Node]:
    """A section's bullets, or the section itself where it describes one feature in prose."""
    bullets = [bullet for bullet in _bullets(section) if not _is_detail(bullet)]
    if bullets or section.role or section.level > 6 or _subsections(section):
        return [member for bullet in bullets for member in _members(bullet)]
    return [section] if section.children else []


def _opens_in_prose(section: Node) -> bool:
    """Among features that are described in prose, one like this is a feature too, and its bullets are details."""
    is_leaf = not (section.role or section.level > 6 or _subsections(section))
    return is_leaf and any(child.kind == "text" for child in section.children[:1])


def _members(bullet: Node) -> list[Node]:
    """A bullet such as "Phase 1" or "Must have" only groups those under it."""
    title = bullet.head.title
    if headings.role(title) == "excluded" and bullet.children:
        return []
    is_group = headings.phase(title) or marks.group_priority(title) is not None
    return (_bullets(bullet) if is_group else []) or [bullet]


def _read_row(row: Node) -> bool:
    """Whether a node is a row in a table of work. If so, it is given the text that a bullet would have."""
    cells = dict(row.cells)
    names = [name for name in (*_TITLE_COLUMNS, *_OTHER_TITLE_COLUMNS) if name in cells]
    label = next((marks.plain(cells.pop(name)) for name in _ID_COLUMNS if name in cells), "")
    if len(names) > 1 and not label and re.fullmatch(f"{marks.LETTERED}|{marks.NUMBER}", cells[names[0]], re.I):
        label = cells.pop(names.pop(0))
    if not names or not cells[names[0]]:
        return False
    if not (label or names[0] == "task" or any(map(marks.field_name, cells)) or _context(row) in _WORK):
        return False
    title = cells.pop(names[0])
    box = next((cells.pop(name) for name in list(cells) if re.fullmatch(r"\[.?\]|[☐☑✅⬜]", cells[name])), "")
    row.head = marks.head(f"{box} {title}", row.line)
    row.head.label = label.strip("#.`~ ") or row.head.label
    row.children = [
        Node("text", row.line, row.line, f"{name.capitalize()}: {value}", parent=row)
        for name, value in cells.items()
        if value
    ]
    return True


def _is_wanted(node: Node, notes: Notes) -> bool:
    if any(part.head.struck for part in (node, *node.ancestors())):
        notes.add(node.line, "Ignored an item that is struck through.")
        return False
    fields = (field for child in node.children[:20] for field in marks.fields(child.text))
    for name, value in fields:
        if name in ("priority", "status") and _DROPPED.match(value):
            notes.add(node.line, f'Ignored an item whose {name} is "{marks.plain(value)[:40]}".')
            return False
    if mark := _DROPPED_TITLE.search(node.head.title[-30:]):
        notes.add(node.line, f"Ignored an item that is marked {mark[0]}.")
        return False
    if not node.head.title:
        notes.add(node.line, "Ignored an item with no text.")
    return bool(node.head.title)


def _is_mere_prose(node: Node) -> bool:
    """A heading of no known role, with no list or table under it that a note would tell of."""
    is_prose = node.kind == "section" and all(child.kind in ("text", "fence") for child in node.children)
    return is_prose and 1 < node.level < BOLD and not node.role


def _note_ignored(node: Node, items: set[Node], holders: set[Node], notes: Notes) -> None:
    among_work = any(child.kind == "section" and child in items for child in node.children)
    for child in node.children:
        if child in items:
            continue
        if child not in holders and _is_mere_prose(child) and (among_work or _context(child) in _WORK):
            notes.add(child.line, "Ignored a heading among the work; if it is an item, write it as the others are.")
        if child.kind == "section" or child in holders:
            _note_ignored(child, items, holders, notes)
        elif child.kind in ("bullet", "row") and node.kind == "section":
            where = f'under "{node.head.title[:60]}"' if node.level else "before the first heading"
            notes.add(child.line, f"Ignored {'a table row' if child.kind == 'row' else 'a list item'} {where}.")
