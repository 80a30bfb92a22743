"""What a CLI's output has said so far, read line by line with its harness's rules."""

import re
from collections import deque
from collections.abc import Callable

from goalmake.agents import paths
from goalmake.agents.harness import Harness, Rule
from goalmake.agents.result import Ending
from goalmake.model import Stream, Usage
from goalmake.output import KEPT

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LONGEST_ERROR = 4000
_LONGEST_ACTIVITY = 100


def tidy(text: str) -> str:
    """Text without colours, control characters or curly apostrophes."""
    return _ESCAPES.sub("", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class Transcript:
    def __init__(self, harness: Harness, on_activity: Callable[[str], None]) -> None:
        self._on_activity = on_activity
        self._event_rules = [rule for rule in harness.output if rule.when]
        self._stderr_rules = [rule for rule in harness.output if rule.stderr]
        self._activity = ""
        self._reply: deque[str] = deque()
        self._reply_size = 0
        self.understood = False  # Some line of stdout matched a rule.
        self.answered = False  # The model has been heard from.
        self.finished = False  # The last thing of note was a final event.
        self.retrying = False  # The last thing of note was an error that the CLI is waiting out.
        self.ending: Ending | None = None
        self.error = ""
        self.error_code = ""
        self.reset_at: float | None = None
        self.retry_after: float | None = None
        self.tools: set[str] = set()
        self.usage = Usage()

    @property
    def reply(self) -> str:
        return "".join(self._reply)

    def feed(self, stream: Stream, text: str) -> None:
        # Only "\n" ends a line: JSON strings may hold the other characters at which `splitlines` cuts.
        lines = text.removesuffix("\n").split("\n")
        if stream == "stderr":
            for line in lines if self._stderr_rules else ():
                self._read_stderr(tidy(line[:_LONGEST_ERROR]))
        elif self._event_rules:
            for line in lines:
                self._read_event(line)
        else:
            self.answered, self.retrying, self.error = True, False, ""
            self._report(next((line for line in reversed(lines) if line.strip()), ""))

    def _read_stderr(self, line: str) -> None:
        for rule in self._stderr_rules:
            if rule.stderr and (found := rule.stderr.search(line)):
                if not (rule.ending and self.error):  # An error that came before tells why it ended so.
                    self.error, self.error_code = found[found.lastindex or 0], ""
                self._apply(rule, {})

    def _read_event(self, line: str) -> None:
        event = paths.parse(line) if line.lstrip().startswith("{") else None
        for rule in self._event_rules if event else ():
            if all(_matches(event, path, pattern) for path, pattern in rule.when.items()):
                self.understood = True
                self._apply(rule, event)

    def _apply(self, rule: Rule, event: object) -> None:
        if rule.reply or rule.reply_part or rule.activity or rule.tool:
            self._take_progress(rule, event)
        if words := paths.texts(event, rule.error):
            self.error = tidy("\n".join(words)[:_LONGEST_ERROR])
            self.error_code = "\n".join(paths.texts(event, rule.error_code))[:_LONGEST_ERROR]
        self.reset_at = max(paths.numbers(event, rule.reset_at), default=self.reset_at)
        self.retry_after = max(paths.numbers(event, rule.retry_after), default=self.retry_after)
        self._take_usage(rule, event)
        if self.ending in (None, Ending.SUCCESS):  # The first sign of trouble is the telling one.
            self.ending = rule.ending or (None if words else self.ending)
        if rule.final or rule.retrying:
            self.finished, self.retrying = rule.final, rule.retrying
        if rule.retrying:
            self._report(f"retrying: {self.error}")

    def _take_progress(self, rule: Rule, event: object) -> None:
        if not rule.final:  # It went on, so whatever came before was not the end.
            self.finished = self.retrying = False
            self.ending, self.retry_after, self.error, self.error_code = None, None, "", ""
        self.answered = True
        whole = paths.texts(event, rule.reply)
        if whole or rule.tool == "called":  # What is said before a tool call is not the final reply.
            self._reply.clear()
            self._reply_size = 0
        for part in filter(None, (*whole, *paths.texts(event, rule.reply_part))):
            self._reply.append(part)
            self._reply_size += len(part)
            while self._reply_size - len(self._reply[0]) >= KEPT:
                self._reply_size -= len(self._reply.popleft())
        if rule.tool:
            self.tools.add(rule.tool)
        self._report(" ".join(paths.texts(event, rule.activity)))

    def _take_usage(self, rule: Rule, event: object) -> None:
        counts = [paths.numbers(event, where) for where in (rule.input_tokens, rule.output_tokens, rule.cost)]
        if any(counts):
            read, written, costs = counts
            usage = Usage(int(sum(read)), int(sum(written)), sum(costs) if costs else None)
            self.usage = usage if rule.final else self.usage + usage

    def _report(self, text: str) -> None:
        line = " ".join(tidy(text[: 10 * _LONGEST_ACTIVITY]).split())
        if line and line != self._activity:
            self._activity = line
            self._on_activity(line if len(line) <= _LONGEST_ACTIVITY else f"{line[: _LONGEST_ACTIVITY - 3]}...")


def _matches(event: object, path: str, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(text) for text in paths.texts(event, [path]) or [""])
