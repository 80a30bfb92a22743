"""What one line says beside its words: a tick, an id, a priority, dependencies, a check."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

NUMBER = r"\d{1,6}(?:\.\d{1,6}){0,5}[a-z]?"
_STANDARDS = r"utf|sha|iso|rfc|aes|rsa|md|http|tls|ssl|es|ipv|base|cve|pep|oauth|html|css|mp|gpt|win|x|v|h|p"
LETTERED = rf"(?!(?:{_STANDARDS})[-_]?\d)[a-z]{{1,8}}(?:-[a-z]{{1,8}})?[-_]?{NUMBER}(?:-\d{{1,3}}(?!\d))?"
NOUNS = (
    r"task|user story|story|feature|requirement|item|ticket|issue|step|aufgabe|tarea|tâche|tarefa|задача|任务|タスク"
)
PHASES = r"phase|milestone|stage|sprint|wave|iteration|fase|étape|этап|фаза|阶段|フェーズ"
CODE = r"(?P<ticks>(?<!`)`{1,3}(?!`))(?P<code>.{1,2000}?)(?<!`)(?P=ticks)(?!`)"

_PRIORITY_WORDS = (
    r"critical|urgent|highest|blocker",
    r"high|must(?:[- ]haves?)?|hoch|alta|haute|высокий|高",
    r"medium|med|normal|should(?:[- ]haves?)?|mittel|media|moyenne|средний|中",
    r"low|could(?:[- ]haves?)?|optional|nice[- ]to[- ]haves?|stretch(?: goals?)?|niedrig|baja|basse|низкий|低",
    r"lowest|trivial",
)
_LEVEL = rf"p\d|{'|'.join(_PRIORITY_WORDS)}"
_FIELDS = {
    "priority": r"priority|prio|priorität|prioridade?|priorité|приоритет|优先级|優先度",
    "depends": r"depends(?: on)?|depends[-_]on|blocked[- ]by|abhängig von|depende de|dépend de|зависит от|依赖|依存",
    "needs": r"dependenc(?:y|ies)|deps|requires|needs|after|prerequisites?",
    "blocks": r"blocks",
    "check": r"(?:check|verify|verification)(?: with| by| command)?",
    "status": r"status|state|done",
    "criteria": r"acceptance(?: criteria| tests?)?|criteria|ac|done when|definition of done|success criteria"
    r"|independent test|test strategy|acceptance scenarios|akzeptanzkriterien|criterios de aceptación|验收标准",
}
_FIELD_NAME = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _FIELDS.items()), re.I)
_FIELD = re.compile(r"[\s*_]{0,6}([^:\uff1a*`]{1,30}?)[*_\s]{0,4}[:\uff1a](?:[*_]{1,3}(?=\s|$))?\s*(.*)", re.S)
_BOX = re.compile(r"\[\s?([ xX~\-/>!?✓✔]?)\s?\](?![(\[]\S*[)]|:)(\\?\*(?!\*)(?=\s))?\s*|([☐⬜☑☒✅✔✓])\ufe0f?\s*")
_END = r"(?:\s*[:\uff1a.)|\u2013\u2014-]+\s*|\s+|$)"
_LABELS = [
    re.compile(rf"(?P<noun>{NOUNS})\s*#?(?P<label>{NUMBER}|(?<=\s){LETTERED})\b{_END}", re.I),
    re.compile(rf"(?P<noun>{NOUNS})\s*[:\uff1a]\s*(?P<label>)(?=\S)", re.I),
    re.compile(rf"[\[(`](?P<label>{LETTERED}|{NUMBER})[\])`](?!\(){_END}", re.I),
    re.compile(rf"(?P<label>{LETTERED})(?:[:\uff1a.)]\s+|\s+[\u2013\u2014-]\s+|\uff1a)", re.I),
    re.compile(rf"(?=[a-z-]+[-_]\d|[a-z]{{1,4}}\d\d|(?:t|us|fr|f|r)\d)(?P<label>{LETTERED})(?:\s+|$)", re.I),
    re.compile(rf"#?(?P<label>{NUMBER})[.):]\s+|(?P<dotted>\d+\.{NUMBER})\s+(?:[\u2013\u2014-]\s+)?"),
]
_TAGS = re.compile(
    r"^(?:\[(?:p|us\d+)\]\s*)+(?=[^\s:])", re.I
)  # Spec Kit's marks for "parallel" and for the story served.
_PRIORITY = re.compile(
    rf"[(\[]\s*(?:priority\s*[:=]?\s*)?({_LEVEL})(?:[- ]priority)?\s*[)\]](?!\()|\(priority\s*[:=]?\s*(\d)\)"
    rf"|^({_LEVEL})(?:[- ]priority)?(?:\s*:|\s+[\u2013\u2014-])\s|^(p[0-4])\s|\s[\u2013\u2014|-]\s+(p\d)$"
    rf"|\s[\u2013\u2014|-]\s+({_LEVEL})[- ]priority$"
    rf"|(?:[,;|\u2013\u2014-]\s*)?\bpriority\s*[:=]\s*({_LEVEL}|\d)\b",
    re.I,
)
_FIRM = r"depends? (?:up)?on|depends(?=:)|dependent on|blocked by|abhängig von|depende de|dépend de|зависит от"
_CUE = rf"(?:(?P<firm>{_FIRM})|{_FIELDS['needs']})\b\s*:?\s*"
_ASIDE = re.compile(rf"(?:[(\[]|(?<=[,;] )(?=[^()]{{1,200}}\)))\s*{_CUE}(?P<names>[^()\[\]]{{1,1000}})[)\]]", re.I)
_CLAUSE = re.compile(rf"\b{_CUE}(?P<names>(?:[^().]|\.(?=\d)|\.\.){{1,300}})", re.I)
_CHECK = re.compile(rf"[\s(,;\u2013\u2014-]{{1,4}}(?:{_FIELDS['check']}):\s*(?P<value>`.*`)\)?\.?$", re.I)
_COMMAND = re.compile(rf"(?:run:?\s+)?{CODE}(?:\s+(?:should |must )?(?:pass(?:es)?|succeeds?|exits? 0))?[\s._*]*", re.I)
_EMPHASIS = re.compile(rf"{CODE}|\*\*|(?<!\w)__(?![a-z]+__)(?P<bold>.{{1,300}}?)__(?!\w)|<!--.{{0,2000}}?-->", re.S)
_LONGEST = 4000  # Marks are looked for in this much of a line.


class Mention(NamedTuple):
    """Words that may name other items. A `firm` one surely does; a `loose` one was found in a sentence."""

    names: str
    line: int
    firm: bool
    loose: bool = False


@dataclass(slots=True)
class Head:
    """The first words of a heading, a list item or a table row."""

    title: str = ""
    box: str | None = None  # What stands in its checkbox, in lower case.
    label: str = ""
    noun: str = ""  # The "task" of "Task 3".
    priority: int | None = None
    struck: bool = False
    check: str = ""
    mentions: list[Mention] = field(default_factory=list)

    @property
    def lettered(self) -> bool:
        return self.label[:1].isalpha()


def head(text: str, line: int) -> Head:
    """Take a line apart."""
    found = Head()
    text, rest = text[:_LONGEST], text[_LONGEST:]
    text = _take_box(plain(text), found)
    struck = re.fullmatch(r"(\S+ )?~~(.+?)~~(\s*[(:\u2013\u2014-].*|\W*)", text)
    if struck and (not struck[1] or head(struck[1], line).label):
        found.struck, text = True, _take_box((struck[1] or "") + struck[2], found)
    if (check := _CHECK.search(text)) and (found_command := command(check["value"])):
        found.check, text = found_command, text[: check.start()]
    text = _take_tags(_take_label(_take_tags(text, found), found), found)
    found.title = (_take_mentions(text, found, line) + rest).strip(" :") or found.label
    return found


def plain(text: str) -> str:
    """Text on one line, without bold or comments. Code spans are left as they are."""
    return _EMPHASIS.sub(
        lambda match: match[0] if match["ticks"] else match["bold"] or "", text.replace("\n", " ")
    ).strip()


def field_name(words: str) -> str:
    """Which field these words name (priority, depends, needs, blocks, check, status or criteria), if any."""
    match = _FIELD_NAME.fullmatch(words.strip(" *_:\uff1a"))
    return (match.lastgroup or "") if match else ""


def fields(line: str) -> list[tuple[str, str]]:
    """The known fields of a line such as "**Priority:** P0 | **Depends on:** US-001", as names and values."""
    parts = (
        [line] if "`" in line else re.split(r"\s[|·•]\s|(?<=\S)\s(?=\*\*[\w ]{1,20}(?::\*\*|\*\*:))", line[:_LONGEST])
    )
    matches = (match for part in parts if (match := _FIELD.match(part)))
    return [(name, match[2].strip()) for match in matches if (name := field_name(match[1]))]


def priority(text: str) -> int | None:
    """The priority that a value such as "P1", "High" or "2" stands for."""
    match = re.match(rf"[\W_]*({_LEVEL}|\d)(?![^\W_])", text, re.I)
    if not match:
        return None
    if match[1][-1].isdigit():
        return min(int(match[1][-1]), 4)
    return next(level for level, words in enumerate(_PRIORITY_WORDS) if re.fullmatch(words, match[1], re.I))


def group_priority(title: str) -> int | None:
    """The priority of a heading that names nothing else, such as "Must have" or "High priority tasks"."""
    pattern = (
        rf"\W*(?:priority:? )?({_LEVEL}|(?<=priority )\d)(?:[- ]priority)?(?: features| tasks| items)?\W*(?:\(.*)?"
    )
    match = re.fullmatch(pattern, title, re.I)
    return priority(match[1]) if match else None


def command(value: str) -> str:
    """The command in a check's value, if that is one code span. Anything more is prose."""
    match = _COMMAND.fullmatch(value.strip())
    return match["code"].strip().removeprefix("$ ") if match and match["ticks"] not in match["code"] else ""


def mentions(text: str, line: int) -> list[Mention]:
    """The dependencies that a line of prose mentions."""
    found = Head()
    _take_mentions(plain(text[:_LONGEST]), found, line)
    return found.mentions


def _take_box(text: str, found: Head) -> str:
    if not (box := _BOX.match(text)):
        return text
    mark = (box[1] or box[3] or " ").lower()
    found.box = "x" if mark in "☑☒✅✔✓" else " " if mark in "☐⬜" else mark
    if box[2]:  # Kiro's mark for an optional task.
        found.priority = 3
    return text[box.end() :]


def _take_label(text: str, found: Head) -> str:
    start = re.sub(r"^[^\w\[(`#]{1,4}\s", "", text)  # An emoji may come first.
    for pattern in _LABELS:
        if match := pattern.match(start):
            groups = match.groupdict()
            found.label, found.noun = groups["label"] or groups.get("dotted") or "", (groups.get("noun") or "").lower()
            rest = start[match.end() :]
            outer = Head()
            if (
                not found.lettered
                and rest
                and (inner := _take_label(rest[:200], outer))
                and (outer.lettered or outer.noun)
            ):
                found.label, found.noun = outer.label or found.label, outer.noun or found.noun
                return inner + rest[200:]
            return rest
    return text


def _take_tags(text: str, found: Head) -> str:
    return _TAGS.sub("", _take_priority(text, found))


def _take_priority(text: str, found: Head) -> str:
    match = _PRIORITY.search(_without_code(text))
    if not match:
        return text
    found.priority = priority(match[match.lastindex or 0])
    return f"{text[: match.start()].rstrip()} {text[match.end() :].lstrip()}".strip()


def _take_mentions(text: str, found: Head, line: int) -> str:
    for aside in reversed(list(_ASIDE.finditer(_without_code(text)))):
        found.mentions.append(Mention(text[slice(*aside.span("names"))], line, firm=bool(aside["firm"])))
        if aside["firm"] and text[aside.start()] in "([":
            text = text[: aside.start()].rstrip() + text[aside.end() :]
    for clause in _CLAUSE.finditer(_ASIDE.sub("", _without_code(text))):
        found.mentions.append(Mention(clause["names"], line, firm=bool(clause["firm"]), loose=True))
    return text


def _without_code(text: str) -> str:
    return re.sub(CODE, lambda match: "`" * len(match[0]), text) if "`" in text else text
