"""Test code in any language as a list of units, and the one comparison that keeps the old ones intact."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """A test, a helper, one imported name, a statement, or a group of units such as a class."""

    name: str
    code: str  # Without layout or comments, and without `rows` and `members`.
    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    rows: tuple[str, ...] = ()  # What may be added to: the cases of a table-driven test, or type annotations.
    members: "tuple[Unit, ...] | None" = None
    is_import: bool = False
    supplies: bool = False  # It can only give its names their usual meaning, as `import math` does.
    hazard: str = ""  # What it would do to the tests around it, if it were new.


def compare(base: Sequence[Unit], old: Sequence[Unit], new: Sequence[Unit]) -> Iterator[str]:
    """What `new` does to the units that were at the base, taken as they are in `old`."""
    at_base, before, after = _keyed(base), _keyed(old), _keyed(new)
    kept = {key: unit for key, unit in before.items() if key in at_base}
    used = frozenset().union(*(unit.uses for unit in kept.values()))
    for key, unit in kept.items():
        now = after.get(key)
        if now is None:
            if not unit.is_import or not unit.binds or unit.binds & used:
                yield f"{_label(unit)} was there at the start, and may not be removed, renamed, changed or disabled."
        elif now.code != unit.code or Counter(unit.rows) - Counter(now.rows):
            yield f"{_label(unit)} was there at the start, and may not be changed or disabled. Add new tests instead."
        elif unit.members is not None:
            yield from compare(at_base[key].members or (), unit.members, now.members or ())
    order = [key for key, unit in kept.items() if key in after and not unit.is_import]
    if order != [key for key, unit in after.items() if key in kept and not unit.is_import]:
        yield "The tests that were there at the start must stay in their order."
    taken = used.union(*(unit.binds for unit in kept.values() if not unit.is_import))
    bound = frozenset().union(*(unit.binds for unit in kept.values()))
    known = {unit.code for unit in kept.values() if unit.is_import}
    for key, unit in after.items():
        if key in kept or before.get(key) == unit or (unit.is_import and unit.code in known):
            continue
        if unit.hazard:
            yield f"{_label(unit)} {unit.hazard}, so it may not be added beside the old tests."
        elif clash := unit.binds & (bound if unit.supplies else taken):
            yield f'The old tests already use the name "{min(clash)}", so it may not be defined again. Choose another.'


def _keyed(units: Sequence[Unit]) -> dict[tuple[str, int], Unit]:
    seen: Counter[str] = Counter()
    keyed = {}
    for unit in units:
        if not (unit.is_import and seen[unit.name]):
            keyed[unit.name, seen[unit.name]] = unit
        seen[unit.name] += 1
    return keyed


def _label(unit: Unit) -> str:
    name = " ".join(unit.name.split())
    return f"`{name if len(name) <= 70 else name[:67] + '...'}`"
