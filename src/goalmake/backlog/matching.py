"""Which item of a re-read PRD is which item of the tracker.

Taking new work for a finished item would leave it unbuilt for ever, while the opposite mistake costs one run. So a
finished item is recognised only on strong evidence.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher

from goalmake.backlog.items import Item, Source

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+[+#]*")  # Chinese and Japanese have no spaces.
_FILLER = re.compile(r"an?|the|of|for|with|by|via|using|and|their|its|your|all|each|be|can|should|must|please")
_SYNONYMS = {
    word: group[0]
    for group in (
        ("add", "create", "implement", "build", "write", "make", "support", "provide"),
        ("show", "display"),
        ("remove", "delete"),
        ("allow", "let"),
        ("sign", "log"),
    )
    for word in group
}
_NEGATIONS = {"no", "not", "never", "without", "don", "remove", "disable", "undo", "revert", "test", "tests"}
_COMMON = 30  # A word that more of the leftover items share is no help in finding one.


def pair(wanted: Sequence[Item], known: Sequence[Item]) -> dict[str, Item]:
    """For each id among the PRD's items, the tracker's item that it continues, if any."""
    partners: dict[str, Item] = {}

    def leftovers() -> tuple[list[Item], list[Item]]:
        taken = {item.id for item in partners.values()}
        return [item for item in wanted if item.id not in partners], [item for item in known if item.id not in taken]

    def match(key: Callable[[Item], Hashable]) -> None:
        new, old = leftovers()
        waiting: dict[Hashable, deque[Item]] = defaultdict(deque)
        for item in sorted(old, key=lambda item: _source(item).removed):
            waiting[key(item)].append(item)
        for item in new:
            if (value := key(item)) and waiting[value]:
                partners[item.id] = waiting[value].popleft()

    match(lambda item: (_title(item), _source(item).section, item.description, item.acceptance_criteria, _name(item)))
    match(lambda item: (_title(item), _source(item).section, item.description, item.acceptance_criteria))
    match(lambda item: (_title(item), _source(item).section))
    match(lambda item: (_title(item), item.label))
    match(_title)
    partners |= _reworded(*leftovers())
    renumbered = any(_name(item) != _name(partners[item.id]) for item in wanted if item.id in partners)
    is_another_list = not partners and len(wanted) > 1 and len(known) > 1
    if not (renumbered or is_another_list):
        match(lambda item: "" if _source(item).removed else _name(item))
    return partners


def _source(item: Item) -> Source:
    return item.source or Source(item.title)


def _title(item: Item) -> str:
    title = _source(item).title.casefold()
    return " ".join(_WORD.findall(title)) or title


def _name(item: Item) -> str:
    """An id such as US-001. A bare number is only a place in a list."""
    return item.label.casefold() if item.label[:1].isalpha() else ""


def _words(item: Item) -> set[str]:
    return {_SYNONYMS.get(word, word) for word in _title(item).split() if not _FILLER.fullmatch(word)}


def _reworded(new: list[Item], old: list[Item]) -> dict[str, Item]:
    words = [_words(item) for item in old]
    index = defaultdict(set)
    for place, these in enumerate(words):
        for word in these:
            index[word[:4]].add(place)
    scored = []
    for item in new:
        mine = _words(item)
        for place in set().union(*(index[word[:4]] for word in mine if len(index[word[:4]]) <= _COMMON)):
            if score := _likeness(mine, words[place], strict=old[place].status != "open"):
                scored.append((score + 0.05 * (_source(item).section == _source(old[place]).section), item.id, place))
    partners: dict[str, Item] = {}
    taken = set()
    for _, key, place in sorted(scored, key=lambda entry: (-entry[0], entry[2])):
        if key not in partners and place not in taken:
            partners[key] = old[place]
            taken.add(place)
    return partners


def _likeness(these: set[str], those: set[str], *, strict: bool) -> float:
    """The share of words in common, or 0 if too few. `strict` allows words to be added or dropped, but not swapped."""
    mine, theirs = these - those, those - these
    for word in sorted(mine):
        if twin := next((other for other in sorted(theirs) if _respelled(word, other)), None):
            mine.remove(word)
            theirs.remove(twin)
    score = 1 - (len(mine) + len(theirs)) / (len(these) + len(those))
    if strict and ((mine and theirs) or (mine | theirs) & _NEGATIONS):
        return 0
    return score if score >= (0.6 if strict else 0.5) else 0


def _respelled(word: str, other: str) -> bool:
    """A typo or another ending, but not "lock" and "unlock", "encode" and "decode" or "v1" and "v2"."""
    if word[:2] != other[:2] or not (word + other).isalpha():
        return False
    return SequenceMatcher(None, word, other).ratio() >= 0.8
