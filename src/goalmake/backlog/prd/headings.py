"""What a section is for, by its heading."""

import re
from typing import Literal

from goalmake.backlog.prd.marks import NUMBER, PHASES

Role = Literal["excluded", "background", "tasks", "features", "roadmap", ""]

_ROLES: dict[Role, str] = {
    "excluded": (
        r"(?:\w+ )?(?:out of scope|non ?goals?|non ?requirements)(?: .*)?|not (?:in scope|doing|planned)(?: .*)?"
        r"|not (?:in|for) (?:v ?\d.*|(?:this |the )?(?:first )?(?:mvp|version|release)|now)"
        r"|we (?:will not|won ?t|are not going to) \w+"
        r"|won ?t (?:have|do|fix)(?: .*)?|what we (?:re|are) not \w+|exclusions|excluded|not included"
        r"|open questions|icebox|someday|later|future(?: \w+){0,2}|rejected(?: ideas)?|cancell?ed|deferred"
        r"|nicht ?ziele|nicht im umfang|offene fragen|fuera del? alcance|hors (?:du )?périmètre|fora do escopo"
        r"|非目标|范围外|対象外"
    ),
    "background": (
        r"(?:project |product )?(?:overview|summary|goals?|objectives?|vision)|introduction(?: overview)?"
        r"|background|context|problem(?: statement)?|motivation|executive summary|questions|assumptions"
        r"|(?:implementation |technical )?notes?|risks?(?: .*)?|(?:\w+ )?constraints|references|glossary"
        r"|appendix(?: .*)?|(?:table of )?contents|(?:success|acceptance|exit) (?:criteria|metrics)"
        r"|definition of done|(?:user )?personas|target (?:users|audience)|user experience|\w+ considerations"
        r"|(?:technical |system )?architecture|tech(?:nology)? stack|non ?functional requirements|legend"
        r"|dependencies(?: .*)?|logical dependency chain|relevant files|change ?log|self review|execution status"
        r"|(?:review|acceptance|validation|verification|launch|release|quality|final)(?: \w+)? checklist"
        r"|überblick|übersicht|ziele|hintergrund|resumen|objetivos|contexte|objectifs|обзор|цели"
        r"|概述|背景|目标|概要"
    ),
    "tasks": (
        r"(?:\w+ ){0,2}(?:tasks|task list|task breakdown|to ?dos?|backlog|work items|action items|tickets|stories)"
        r"|to ?do list|implementation(?: plan| steps)?|next steps|aufgaben|tareas|tâches|tarefas|задачи"
        r"|任务|任务列表|タスク"
    ),
    "features": (
        r"(?:\w+ ){0,2}(?:features?|requirements|capabilities|deliverables|functionality)(?: list)?"
        r"|(?:in |mvp )?scope|mvp|what changes|funktionen|anforderungen|funcionalidades|requisitos|fonctionnalités"
        r"|функции|требования|功能|需求|機能"
    ),
    "roadmap": rf"(?:\w+ )?(?:roadmap|milestones|phases|plan|steps)|(?:{PHASES})(?: .*)?",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items()))
_PHASE = re.compile(rf"[\W\d]{{0,8}}((?:{PHASES})\s*(?:{NUMBER}|[a-z]|[ivx]+))\b[\s:\uff1a.\u2013\u2014-]*(.*)", re.I)


def role(title: str) -> Role:
    """`excluded` never holds work and `background` seldom does; the other roles announce work."""
    title = re.sub(r"\([^()]*\)", "", title[:200]).casefold()
    for words in (title, title.partition(":")[0]):
        match = _ROLE.fullmatch(" ".join(re.findall(r"[^\W_]+", words)))
        found: Role = next((name for name in _ROLES if match and match.lastgroup == name), "")
        if found:
            return found
    return ""


def phase(title: str) -> tuple[str, str] | None:
    """("Phase 2", "Commands") for "Phase 2: Commands"."""
    match = _PHASE.match(title)
    return (match[1], match[2]) if match else None
