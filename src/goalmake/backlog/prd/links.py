"""What each item waits for: the dependencies that are written, and the order that phases and groups imply."""

import difflib
import graphlib
import re
from collections import defaultdict
from collections.abc import Iterator

from goalmake.backlog.prd import headings, marks
from goalmake.backlog.prd.details import Entry, Reader
from goalmake.backlog.prd.marks import LETTERED, NOUNS, NUMBER, PHASES, Mention
from goalmake.backlog.prd.notes import Notes
from goalmake.backlog.prd.outline import Node

_ONE = rf"(?:(?:{PHASES})s?\s*{NUMBER}|(?:(?:{NOUNS})s?\s*)?#?(?:{NUMBER}|{LETTERED}))"
_THROUGH = r"\s*(?:\.\.+|[\u2013\u2014~-]|\bto\b|\bthrough\b)\s*"
_REFERENCE = re.compile(rf"(?<![\w.-])(?P<first>{_ONE})(?:{_THROUGH}(?P<last>{_ONE}))?(?![\w-]|\.\d)", re.I)
_NOTHING = re.compile(r"\W*(?:(?:none|nothing|no|n/?a|keine|ninguna|aucune|нет|无)\b.*)?", re.I | re.S)
_MOST_LINKS = 400  # Between two groups; beyond it they go through the later group's first item.


def resolve(entries: list[Entry], reader: Reader, notes: Notes, *, grouped: bool) -> list[list[int]]:
    """For each entry, the places of those that it waits for. A duplicate id, an unknown one or a cycle is refused."""
    names = _Names(entries, reader.document.root, notes)
    waits: list[set[int]] = [set() for _ in entries]
    for node, members in names.members.items():
        facts = reader.facts(node)
        for mention in facts.waits:
            _link(waits, members, names.places(mention, node))
        for mention in facts.blocks:
            _link(waits, names.places(mention, node), members)
    _refuse_cycle(waits, entries, notes)
    free = _needed_early(waits)
    for members, earlier, line, sentence in _implied(entries, names.members, grouped):
        _link(waits, [place for place in members if place not in free], earlier)
        notes.add(line, sentence)
    return [sorted(places) for places in waits]


def _link(waits: list[set[int]], members: list[int], earlier: list[int]) -> None:
    if len(members) > 1 and len(earlier) > 1 and len(members) * len(earlier) > _MOST_LINKS:
        waits[members[0]].update(earlier)
        members, earlier = members[1:], members[:1]
    for place in members:
        waits[place].update(earlier)


def _implied(
    entries: list[Entry], members: dict[Node, list[int]], grouped: bool
) -> Iterator[tuple[list[int], list[int], int, str]]:
    """Spec Kit's phases for user stories each follow the phase before the stories, and not one another."""
    base: dict[Node | None, list[int]] = defaultdict(list)
    stories: dict[Node | None, list[int]] = defaultdict(list)
    for node, places in members.items():
        is_group = entries[places[0]].node is not node
        if is_group and (phase := headings.phase(node.head.title)):
            is_story = phase[1].casefold().startswith("user story")
            if earlier := base[node.parent] if is_story else stories[node.parent] or base[node.parent]:
                yield places, earlier, node.line, "Assumed that this phase waits for the work before it."
            if is_story:
                stories[node.parent] += places
            else:
                base[node.parent], stories[node.parent] = places, []
        elif grouped and is_group and _is_feature_group(node):
            own = [place for place in places if entries[place].node.parent is node]
            if len(own) > 1 and entries[own[0]].priority < 3:
                yield own[1:], own[:1], node.line, "Assumed that the items of this group wait for its first."


def _is_feature_group(node: Node) -> bool:
    is_rank = node.head.priority is not None or marks.group_priority(node.head.title) is not None
    return not node.role and not is_rank and any(parent.role for parent in node.ancestors()) and 1 < node.level < 8


def _needed_early(waits: list[set[int]]) -> set[int]:
    """Items that an earlier one is written to wait for. They get no implied links, which could close a cycle."""
    queue = [other for place, others in enumerate(waits) for other in others if other > place]
    found: set[int] = set()
    for place in queue:
        if place not in found:
            found.add(place)
            queue.extend(waits[place])
    return found


def _refuse_cycle(waits: list[set[int]], entries: list[Entry], notes: Notes) -> None:
    try:
        graphlib.TopologicalSorter(dict(enumerate(waits))).prepare()
    except graphlib.CycleError as error:
        cycle = [entries[place].node for place in reversed(error.args[1])]
        path = " -> ".join(f"{node.head.label or node.head.title[:40]} (line {node.line})" for node in cycle[:12])
        problem = f"these items wait for each other in a cycle: {path}."
        raise notes.refusal(cycle[0].line, problem, "Remove one of the dependencies.") from None


def _key(name: str) -> str:
    """The same for "T004", "t-4" and "Task T004", and for "Task 3", "#3" and "3"."""
    name = re.sub(rf"^(?:{NOUNS})s?(?:\s+#?|#?(?=\d))|^#", "", name.casefold().strip())
    name = re.sub(rf"^({PHASES})s", r"\1", name)
    return re.sub(r"(?<![\d.])0+(?=\d)|(?<!\d)[\s_-]", "", name)


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", title.casefold()))


def _prefix(key: str) -> str:
    return re.split(r"\d", key, maxsplit=1)[0]


class _Names:
    """Finds the items that words stand for. A parent or a phase stands for all the items in it."""

    def __init__(self, entries: list[Entry], root: Node, notes: Notes) -> None:
        self._notes = notes
        self._items = {entry.node for entry in entries}
        self.members: dict[Node, list[int]] = {}  # For each item and each node above one, in file order.
        for place, entry in enumerate(entries):
            for node in (*reversed(list(entry.node.ancestors())), entry.node):
                self.members.setdefault(node, []).append(place)
        del self.members[root]
        self._by_key: dict[str, list[Node]] = defaultdict(list)
        self._by_title: dict[str, list[Node]] = defaultdict(list)
        self._seen: dict[tuple[str, Node | None], Node] = {}
        for node in root.descendants():
            if node in self.members or (node.head.struck or (node.parent and node.parent.head.struck)):
                self._register(node)
        self._order = {key: place for place, key in enumerate(self._by_key)}
        self._keys = list(self._by_key)
        self._prefixes = set(map(_prefix, self._keys))

    def _register(self, node: Node) -> None:
        head = node.head
        phase = headings.phase(head.title)
        story = re.match(r"user story (\d+)", phase[1], re.I) if phase else None
        story_number = story[1] if story else head.label if head.noun == "user story" else ""
        for name in filter(None, [head.label or node.number, phase and phase[0], story_number and f"US{story_number}"]):
            self._by_key[_key(name)].append(node)
        for title in {head.title, phase[1] if phase else "", re.split(r":| [\u2013\u2014-] ", head.title)[0]}:
            self._by_title[_words(title)].append(node)
        if head.label and not head.struck and (node in self._items or node.kind == "bullet"):
            # A number may start again in each section; an id may not.
            first = self._seen.setdefault((_key(head.label), None if head.lettered else node.parent), node)
            if first is not node:
                problem = f'the id "{head.label}" is already used on line {first.line}.'
                raise self._notes.refusal(node.line, problem, "Give each item an id of its own.")

    def places(self, mention: Mention, origin: Node) -> list[int]:
        found: list[int] = []
        above = set(origin.ancestors())
        for node in self._nodes(mention, origin):
            if node in above or node not in self.members:
                self._notes.add(mention.line, "Ignored a dependency on the item's own group or on a struck item.")
            elif origin not in node.ancestors():  # A parent is finished by its own items in any case.
                found += self.members[node]
        return found

    def _nodes(self, mention: Mention, origin: Node) -> Iterator[Node]:
        names = re.sub(r"\]\([^()]*\)|[`\[\]\"*]", "", mention.names).strip(" ._")
        if _NOTHING.fullmatch(names):
            return
        whole = self._titled(names, origin)
        if whole and (not mention.loose or (mention.firm and mention.names.startswith(('"', "\u201c")))):
            yield whole
            return
        carried = ""  # "Phases 1 and 2"
        for part in re.split(r"[,;&+/\u3001\uff0c]|\band\b|\bund\b", re.sub(r"\([^()]*\)", "", names), flags=re.I):
            part = part.strip(" ._")
            part = f"{carried} {part}" if carried and re.fullmatch(NUMBER, part) else part
            carried = phase[0] if (phase := re.match(PHASES, part, re.I)) else ""
            if not _NOTHING.fullmatch(part):
                yield from self._part(part, mention, origin)

    def _part(self, part: str, mention: Mention, origin: Node) -> list[Node]:
        if not mention.loose and (titled := self._titled(part, origin)):
            return [titled]
        references = [match for match in _REFERENCE.finditer(part) if self._is_meant(match, part, mention)]
        if references:
            return [node for match in references for node in self._span(match, mention, origin)]
        if mention.loose and not (mention.firm and _REFERENCE.match(part)):
            return []  # Only prose, such as "depends on the locale".
        titles = list(self._by_title) if mention.firm and not mention.loose and len(self._by_title) < 1000 else []
        if len(within := [title for title in titles if f" {_words(part)} " in f" {title} "]) == 1 and (
            node := self._titled(within[0], origin)
        ):
            self._notes.add(mention.line, f'Took "{part}" to mean the item on line {node.line}.')
            return [node]
        for close in difflib.get_close_matches(_words(part), titles, n=1, cutoff=0.85):
            remedy = f'Did you mean "{self._by_title[close][0].head.title}"? Name one item, by its id or whole title.'
            raise self._notes.refusal(mention.line, f'"{part}" is not the title of one other item.', remedy)
        self._notes.add(mention.line, f'Ignored the dependency "{part[:60]}", which names no item.')
        return []

    def _is_meant(self, match: re.Match[str], part: str, mention: Mention) -> bool:
        """Not every number or code is an id: "after 3 tries", "needs S3"."""
        first, alone = match["first"], match[0] == part
        if first[0].isdigit():
            return alone and (mention.firm or (not mention.loose and "" in self._prefixes))
        return _prefix(_key(first)) in self._prefixes or (alone and mention.firm and not mention.loose)

    def _span(self, match: re.Match[str], mention: Mention, origin: Node) -> list[Node]:
        first, last = match["first"], match["last"]
        if not last and _key(first) not in self._by_key and (short := re.fullmatch(r"(.*\d)-(\d+)", first)):
            first, last = short[1], short[2]
        start = self._known(first, mention)
        if not last:
            return [self._one(start, first, mention, origin)]
        end = self._known(_prefix(start) + last if last[0].isdigit() else last, mention)
        low, high = sorted((self._order[start], self._order[end]))
        keys = [key for key in self._keys[low : high + 1] if _prefix(key) == _prefix(start)]
        return [self._one(key, key, mention, origin) for key in keys]

    def _known(self, name: str, mention: Mention) -> str:
        key = _key(name)
        if key in self._by_key:
            return key
        if (
            key[0].isdigit()
            and len(same := [p + key for p in self._prefixes if p + key in self._by_key and not re.match(PHASES, p)])
            == 1
        ):
            return same[0]
        labels = [node.head.label for nodes in self._by_key.values() for node in nodes if node.head.label]
        close = difflib.get_close_matches(name, labels[:2000], n=1)
        remedy = f"{f'Did you mean {close[0]}? ' if close else ''}Correct the id, or remove the dependency."
        raise self._notes.refusal(mention.line, f'this depends on "{name}", an unknown id.', remedy)

    def _one(self, key: str, name: str, mention: Mention, origin: Node) -> Node:
        nodes = self._by_key[key]
        if len(nodes) > 1:
            nodes = [node for node in nodes if node in self.members] or nodes[:1]
            nodes = [node for node in nodes if node.parent is origin.parent] or nodes
        if len(nodes) > 1:
            problem = f'"{name}" could be the item on line {nodes[0].line} or the one on line {nodes[1].line}.'
            raise self._notes.refusal(mention.line, problem, "Give them ids of their own, such as T001.")
        return nodes[0]

    def _titled(self, title: str, origin: Node) -> Node | None:
        nodes = self._by_title.get(_words(title), [])[:3]
        others = [node for node in nodes if node is not origin] or nodes
        return others[0] if len(others) == 1 else None
