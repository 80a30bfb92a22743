"""JUnit XML, which most runners can write."""

import re
from collections.abc import Iterator

from goalmake.judge.tally.count import Tally, distinct

_OPENING = re.compile(r"<(testsuites?)[\s>]")


def read_junit(xml: bytes) -> Tally | None:
    """The tests of one report, or None if it is not one."""
    from xml.etree import ElementTree

    if b"<!ENTITY" in xml:
        return None
    try:
        root = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, ValueError, LookupError):
        return None
    if root.tag not in ("testsuites", "testsuite"):
        return None
    passed, skipped, names, cut_short = 0, 0, [], False
    for case in root.iter("testcase"):
        if problems := [part for part in case if part.tag in ("failure", "error")]:
            names.append("::".join(filter(None, [case.get("classname"), case.get("name")])))
            cut_short |= problems[0].get("message") == "collection failure"
        elif case.find("skipped") is not None:
            skipped += 1
        else:
            passed += 1
    return Tally(passed, len(names), skipped, distinct(names), cut_short)


def embedded(text: str) -> Iterator[Tally]:
    """The reports that were printed among other output."""
    position = 0
    while opening := _OPENING.search(text, position):
        closing = f"</{opening[1]}>"
        if (end := text.find(closing, opening.start())) < 0:
            return
        position = end + len(closing)
        if tally := read_junit(text[opening.start() : position].encode(errors="replace")):
            yield tally
