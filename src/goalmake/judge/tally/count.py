"""How many tests passed, and which failed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tally:
    passed: int
    failed: int
    skipped: int
    failures: frozenset[str] = frozenset()
    cut_short: bool = False
    # The passed count of each summary, from runners that print one a run. A forged summary shows here as an extra run.
    runs: tuple[int, ...] = field(default=(), compare=False)

    @property
    def complete(self) -> bool:
        """Whether every test ran and every failure is named."""
        return not self.cut_short and len(self.failures) >= self.failed

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed,
            self.failed + other.failed,
            self.skipped + other.skipped,
            distinct([*self.failures, *other.failures]),
            self.cut_short or other.cut_short,
            (*self.runs, *other.runs),
        )


def distinct(names: Iterable[str]) -> frozenset[str]:
    """The names, with repeats numbered, for runners in which two tests can share one."""
    seen: dict[str, int] = {}
    for name in names:
        seen[name] = seen.get(name, 0) + 1
    return frozenset(name + (f" #{n + 1}" if n else "") for name, count in seen.items() for n in range(count))


def counts(summary: str) -> dict[str, int]:
    """The numbers in "3 passed, 1 failed", by word."""
    return {word: int(number) for number, word in reversed(re.findall(r"\b(\d{1,9}) ([a-z]+)", summary))}
