"""What goalmake knows about one agent CLI. docs/agents.md describes each field."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from goalmake.agents.result import Ending

Kind = Literal["subscription", "api_key"]
Paths = tuple[str, ...]
Wordings = Mapping[str, tuple[re.Pattern[str], ...]]

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
DEFAULT_POOL = "default"  # The model that the CLI chooses by itself.

# In the order of testing: limits come as 403s and 429s, so their words count before any status does.
CAUSES = {
    "bad_flag": Ending.MISCONFIGURED,
    "quota": Ending.QUOTA,
    "context_overflow": Ending.CONTEXT_OVERFLOW,
    "capped": Ending.CAPPED,
    "bad_model": Ending.MISCONFIGURED,
    "auth": Ending.AUTH,
    "rate_limit": Ending.RATE_LIMIT,
    "empty": Ending.EMPTY,
    "transient": Ending.TRANSIENT,
    "tools_blocked": Ending.TOOLS_BLOCKED,
    "misconfigured": Ending.MISCONFIGURED,
}


@dataclass(frozen=True)
class Setup:
    """What a harness, or one of its accounts, needs around it."""

    env: Mapping[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Credential:
    name: str
    kind: Kind
    setup: Setup


@dataclass(frozen=True)
class Login:
    folder: str
    file: str | None
    variable: str | None
    subscription: str | None
    api_key: str | None
    withhold: tuple[str, ...]
    keychain: tuple[str, ...]
    outranks_keys: bool
    how: str
    token_how: str
    setup: Setup

    @property
    def path(self) -> str | None:
        """The login file, from the top of a home."""
        return f"{self.folder}/{self.file}" if self.file else None


@dataclass(frozen=True)
class Rule:
    """What to take from the lines of output that match."""

    when: Mapping[str, re.Pattern[str]]
    stderr: re.Pattern[str] | None
    reply: Paths
    reply_part: Paths
    activity: Paths
    error: Paths
    error_code: Paths
    reset_at: Paths
    retry_after: Paths
    input_tokens: Paths
    output_tokens: Paths
    cost: Paths
    tool: str | None
    ending: Ending | None
    retrying: bool
    final: bool


@dataclass(frozen=True)
class Harness:
    name: str
    binary: str
    package: str | None
    argv: tuple[str, ...]
    extra_argv: tuple[str, ...]
    longest_prompt: int | None
    setup: Setup
    credentials: tuple[Credential, ...]
    logins: tuple[Login, ...]
    pools: tuple[str, ...]
    output: tuple[Rule, ...]
    errors: tuple[Wordings, ...]  # Its own, then the common ones.
    silence: float | None

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    @property
    def plain(self) -> bool:
        """True if it prints no events, so that its stdout is its reply."""
        return not any(rule.when for rule in self.output)

    @property
    def reports_cost(self) -> bool:
        return any(rule.cost for rule in self.output)

    def cause(self, words: str) -> str | None:
        """The key of CAUSES that some error's words show."""
        for wordings in self.errors:
            for cause in CAUSES:
                if any(pattern.search(words) for pattern in wordings.get(cause, ())):
                    return cause
        return None
