"""The accounts that this machine has for a harness: variables, login files and keychain logins."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from goalmake.agents import logins, paths
from goalmake.agents.harness import Harness, Kind, Login, Setup
from goalmake.agents.registry import Registry


@dataclass(frozen=True)
class Account:
    name: str  # A variable's name or where a login is; never a value.
    kind: Kind | None  # None for a harness that declares no credential.
    fingerprint: str  # Tells credentials apart, on any machine, without giving them away.
    setup: Setup = field(default_factory=Setup, compare=False, repr=False)
    secret_env: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    login: Login | None = field(default=None, compare=False, repr=False)
    login_file: Path | None = None
    moved_to: Path | None = None  # The login's folder, where a variable names it.

    @property
    def in_keychain(self) -> bool:
        return self.login is not None and self.login_file is None

    @property
    def label(self) -> str:
        return f"{self.name}, {'subscription' if self.kind == 'subscription' else 'API key'}" if self.kind else ""


def find(harness: Harness, environ: Mapping[str, str], home: Path) -> list[Account]:
    """Each distinct account, subscriptions first."""
    if not harness.credentials and not harness.logins:
        return [Account("", None, _fingerprint(harness.binary))]
    distinct: dict[str, Account] = {}
    logged_in = [account for login in harness.logins for account in _logins(login, environ, home)]
    for account in (*_variables(harness, environ), *logged_in):
        distinct.setdefault(account.fingerprint, account)
    return sorted(distinct.values(), key=lambda account: account.kind != "subscription")


def secrets(registry: Registry, environ: Mapping[str, str], home: Path) -> list[str]:
    """Every credential's value and every login's tokens, whether or not its harness is in the chain."""
    found: list[str] = []
    for harness in registry.harnesses.values():
        # A login in the usual place is a secret even where a variable turns the CLI away from it.
        for account in (*find(harness, environ, home), *find(harness, {}, home)):
            found += account.secret_env.values()
            if account.login_file:
                found += logins.tokens(logins.read(account.login_file) or b"")
    return list(dict.fromkeys(found))


def how_to_log_in(harness: Harness) -> str:
    ways = [login.how for login in harness.logins if login.how]
    if harness.credentials:
        ways.append(f"set {' or '.join(credential.name for credential in harness.credentials)}")
    sentence = ", or ".join(ways) or f"log in to {harness.binary}"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _variables(harness: Harness, environ: Mapping[str, str]) -> Iterator[Account]:
    for credential in harness.credentials:
        for name, value in _numbered(credential.name, environ).items():
            yield Account(name, credential.kind, _fingerprint(value), credential.setup, {credential.name: value})


def _logins(login: Login, environ: Mapping[str, str], home: Path) -> Iterator[Account]:
    moved = _numbered(login.variable, environ) if login.variable else {}
    places: list[Path | None] = [] if login.variable in moved else [None]
    places += [home / value[2:] if value.startswith("~/") else Path(value).absolute() for value in moved.values()]
    for moved_to in places:
        folder = moved_to or home / login.folder
        if account := _in_file(login, folder, moved_to, home):
            yield account
        elif sys.platform in login.keychain and folder.is_dir():
            name = f"keychain login of {_shown(folder, home)}"
            yield Account(name, "subscription", _fingerprint(name), login.setup, login=login, moved_to=moved_to)


def _in_file(login: Login, folder: Path, moved_to: Path | None, home: Path) -> Account | None:
    if not login.file:
        return None
    file = folder / login.file
    content = logins.read(file) or b""
    tokens, kind = logins.tokens(logins.without(content, login.withhold)), _kind(login, content)
    if not tokens or not kind:
        return None
    name = f"login {_shown(file, home)}"
    return Account(name, kind, _fingerprint(*tokens), login.setup, login=login, login_file=file, moved_to=moved_to)


def _kind(login: Login, content: bytes) -> Kind | None:
    document = paths.parse(content)
    if login.subscription and any(paths.texts(document, [login.subscription])):
        return "subscription"
    if login.api_key and any(paths.texts(document, [login.api_key])):
        return "api_key"
    return None if login.subscription else "subscription"


def _numbered(name: str, environ: Mapping[str, str]) -> dict[str, str]:
    """NAME, NAME_2, NAME_3 and so on, where they have a value. The numbers may have gaps."""
    pattern = re.compile(rf"{name}(_[0-9]+)?")
    names = sorted(filter(pattern.fullmatch, environ), key=lambda found: (len(found), found))
    return {found: environ[found].strip() for found in names if environ[found].strip()}


def _fingerprint(*values: str) -> str:
    return logins.digest("\0".join(("goalmake", *values)).encode(errors="replace"))[:20]


def _shown(path: Path, home: Path) -> str:
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
