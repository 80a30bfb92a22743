"""Login files: the tokens that one holds, and taking a refreshed copy back."""

import fcntl
import hashlib
import json
import os
import re
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from goalmake import files
from goalmake.agents import paths

_LARGEST = 256_000
_DEEPEST = 6
_SECRET_KEY = re.compile(r"(token|key|secret)$|^(access|refresh)$", re.IGNORECASE)
_TIME_KEY = re.compile(r"expir|last_refresh|_time$", re.IGNORECASE)
_PLAIN_VALUE = re.compile(r"(?!.*://)[\w.:+/=~|*-]+", re.ASCII)
_LOOSE_TOKEN = re.compile(rb"[\w.+-]{20,}")  # For a login that is not JSON.


def read(path: Path) -> bytes | None:
    """A login's content, or None where there is no readable, ordinary file of a likely size."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        likely = stat.S_ISREG(status.st_mode) and 0 < status.st_size <= _LARGEST
        return os.read(descriptor, _LARGEST) if likely else None
    finally:
        os.close(descriptor)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def tokens(content: bytes) -> list[str]:
    document = paths.parse(content)
    if document is None:
        return [token.decode() for token in _LOOSE_TOKEN.findall(content)]
    return list(_tokens(document, _DEEPEST))


def without(content: bytes, keys: Collection[str]) -> bytes:
    """A login less the entries at its top that are for other services."""
    document = paths.parse(content) or {}
    kept = {key: value for key, value in document.items() if key not in keys}
    return content if len(kept) == len(document) else json.dumps(kept).encode()


def take_back(origin: Path, lent_digest: str, returned: bytes) -> None:
    """Store refreshed tokens, unless the login has changed since it was lent: that one is the newer."""
    origin = origin.resolve()
    if not origin.is_file():
        return
    folder = os.open(origin.parent, os.O_RDONLY)  # Locking the folder leaves no file of ours in it.
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        lent = read(origin)
        if lent and digest(lent) == lent_digest and (refreshed := _refreshed(lent, returned)):
            files.replace(origin, refreshed, durable=True, mode=0o600)
    finally:
        os.close(folder)


def _tokens(document: dict[str, object], depth: int) -> Iterator[str]:
    for key, value in document.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and depth:
                yield from _tokens(item, depth - 1)
            elif isinstance(item, str) and item and _SECRET_KEY.search(key):
                yield item


def _refreshed(lent: bytes, returned: bytes) -> bytes | None:
    """The login with new tokens and times and no other change, since an agent could write the returned copy."""
    old, new = paths.parse(lent), paths.parse(returned)
    if old is None:
        same_form = _LOOSE_TOKEN.sub(b"*", lent) == _LOOSE_TOKEN.sub(b"*", returned)
        return returned if same_form and returned != lent else None
    merged = json.dumps(_with_new_tokens(old, new), indent=2).encode()
    return merged if tokens(merged) != tokens(lent) else None


def _with_new_tokens(old: object, new: object, key: str = "") -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: _with_new_tokens(value, new.get(name), name) for name, value in old.items()}
    if isinstance(old, str) and isinstance(new, str) and (_SECRET_KEY.search(key) or _TIME_KEY.search(key)):
        return new if _PLAIN_VALUE.fullmatch(new) else old
    if isinstance(old, int | float) and isinstance(new, int | float) and _TIME_KEY.search(key):
        return new if 0 < new < float("inf") else old
    return old
