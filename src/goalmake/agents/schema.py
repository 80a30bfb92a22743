"""A harness's fields, checked and turned into a `Harness`."""

import re
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import TypeVar

from goalmake.agents.harness import CAUSES, PLACEHOLDER, Credential, Harness, Kind, Login, Rule, Setup, Wordings
from goalmake.agents.result import Ending
from goalmake.documents import Node
from goalmake.errors import nearest

T = TypeVar("T")

_SETUP = ("env", "pass_env", "files")
_COMMAND = ("binary", "package", "argv", "extra_argv", "longest_prompt")
_HARNESS = (*_COMMAND, *_SETUP, "credentials", "login", "pools", "output", "errors", "silence")
_LOGIN_FILE = ("folder", "file", "variable", "subscription", "api_key", "withhold")
_LOGIN = (*_LOGIN_FILE, "keychain", "outranks_keys", "how", "token_how", *_SETUP)
_PATHS = ("reply", "reply_part", "activity", "error", "error_code", "reset_at", "retry_after")
_USAGE = ("input_tokens", "output_tokens", "cost")
_RULE = ("when", "stderr", *_PATHS, *_USAGE, "tool", "ending", "retrying", "final")
_PLACEHOLDERS = ("prompt", "prompt_file", "model", "max_cost", "home")


class _Fields:
    """A mapping with known keys, in which an empty value is the same as none."""

    def __init__(self, node: Node, known: Collection[str]) -> None:
        self._node = node
        self._given = {key: value for key, value in node.mapping(known).items() if value.value is not None}

    def get(self, key: str, read: Callable[[Node], T]) -> T | None:
        return read(self._given[key]) if key in self._given else None

    def need(self, key: str, read: Callable[[Node], T], example: str) -> T:
        if key not in self._given:
            raise self._node.refuse(f'needs "{key}".', f"Add it, as in {key}: {example}")
        return read(self._given[key])

    def each(self, key: str, read: Callable[[Node], T]) -> tuple[T, ...]:
        return tuple(map(read, self.get(key, Node.items) or ()))

    def entries(self, key: str) -> dict[str, Node]:
        entries = self.get(key, Node.mapping) or {}
        return {name: node for name, node in entries.items() if node.value is not None}


def harness(name: str, node: Node, common_errors: Wordings) -> Harness:
    fields = _Fields(node, _HARNESS)
    output = fields.each("output", _rule)
    own_errors = fields.get("errors", wordings) or {}
    return Harness(
        name=name,
        binary=fields.need("binary", _program, "my-agent"),
        package=fields.get("package", _word),
        argv=fields.get("argv", _arguments) or (),
        extra_argv=fields.get("extra_argv", _arguments) or (),
        longest_prompt=fields.get("longest_prompt", lambda node: node.whole(1)),
        setup=_setup(fields),
        credentials=fields.each("credentials", _credential),
        logins=fields.each("login", _login),
        pools=tuple(dict.fromkeys(fields.each("pools", _word))),
        output=output,
        # A plain harness may print anything on stderr, so only the wordings that it declares count.
        errors=(own_errors, common_errors) if any(rule.when for rule in output) else (own_errors,),
        silence=fields.get("silence", Node.seconds),
    )


def wordings(node: Node) -> Wordings:
    fields = _Fields(node, CAUSES)
    return {cause: fields.each(cause, _wording) for cause in CAUSES}


def _setup(fields: _Fields) -> Setup:
    return Setup(
        env={_variable(node, name): _template(node) for name, node in fields.entries("env").items()},
        pass_env=fields.each("pass_env", _variable),
        files={_inside(node, name): node.text() for name, node in fields.entries("files").items()},
    )


def _credential(node: Node) -> Credential:
    if not isinstance(node.value, dict):
        return Credential(_variable(node), "api_key", Setup())
    fields = _Fields(node, ("name", "kind", *_SETUP))
    chosen = fields.get("kind", lambda node: node.choice(("subscription", "api_key")))
    kind: Kind = "subscription" if chosen == "subscription" else "api_key"
    return Credential(fields.need("name", _variable, "MY_API_KEY"), kind, _setup(fields))


def _login(node: Node) -> Login:
    fields = _Fields(node, _LOGIN)
    return Login(
        folder=fields.need("folder", lambda node: "." if node.text() == "." else _inside(node), ".my-agent"),
        file=fields.get("file", _inside),
        variable=fields.get("variable", _variable),
        subscription=fields.get("subscription", _word),
        api_key=fields.get("api_key", _word),
        withhold=fields.each("withhold", _word),
        keychain=fields.each("keychain", lambda node: node.choice(("darwin", "linux"))),
        outranks_keys=fields.get("outranks_keys", Node.flag) or False,
        how=fields.get("how", _word) or "",
        token_how=fields.get("token_how", _word) or "",
        setup=_setup(fields),
    )


def _rule(node: Node) -> Rule:
    fields = _Fields(node, _RULE)
    when = {path: _pattern(value, re.DOTALL) for path, value in fields.entries("when").items()}
    stderr = fields.get("stderr", _wording)
    if bool(when) == bool(stderr):
        raise node.refuse('needs either "when" or "stderr".', "Say which lines it is for, as in when: {type: result}")
    return Rule(
        when=when,
        stderr=stderr,
        tool=fields.get("tool", lambda node: node.choice(("called", "worked", "blocked"))),
        ending=fields.get("ending", lambda node: Ending(node.choice([ending.value for ending in Ending]))),
        retrying=fields.get("retrying", Node.flag) or False,
        final=fields.get("final", Node.flag) or False,
        **{key: fields.each(key, _word) for key in (*_PATHS, *_USAGE)},
    )


def _arguments(node: Node) -> tuple[str, ...]:
    if not isinstance(node.value, list):
        raise node.refuse("must be a list.", 'Give one item for each argument, as in ["--task", "{{ prompt_file }}"].')
    return tuple(map(_template, node.value))


def _template(node: Node) -> str:
    if "\0" in node.text():
        raise node.refuse("holds a NUL character.", "Remove it.")
    for name in PLACEHOLDER.findall(node.text()):
        if name not in _PLACEHOLDERS:
            raise node.refuse(f'uses the unknown placeholder "{name}".', nearest(name, _PLACEHOLDERS))
    return node.text()


def _word(node: Node) -> str:
    if not node.text().strip() or "\0" in node.text():
        raise node.refuse("is blank or holds a NUL character.", "Give it a value.")
    return node.text().strip()


def _program(node: Node) -> str:
    name = _word(node)
    return str(Path.home() / name[2:]) if name.startswith("~/") else name


def _variable(node: Node, name: str | None = None) -> str:
    name = node.text() if name is None else name
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        # It is not quoted back: it may be the secret itself.
        raise node.refuse("must be a variable's name.", "Use letters, digits and _, as in MY_API_KEY.")
    return name


def _inside(node: Node, name: str | None = None) -> str:
    path = PurePosixPath((node.text() if name is None else name).removeprefix("~/"))
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in str(path):
        raise node.refuse("must be a path inside the home folder.", "Write it without a leading / and without ..")
    return str(path)


def _wording(node: Node) -> re.Pattern[str]:
    _word(node)
    return _pattern(node, re.IGNORECASE | re.MULTILINE)


def _pattern(node: Node, flags: int) -> re.Pattern[str]:
    try:
        return re.compile(node.text(), flags)
    except re.error as error:
        remedy = "Put a backslash before each of ( ) [ ] * + ? that is meant literally."
        raise node.refuse(f"is not a regular expression: {error.msg}.", remedy) from None
