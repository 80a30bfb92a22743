"""Known secrets, kept out of logs, artifacts and commits."""

from collections.abc import Iterable
from pathlib import Path

MASK = "[masked]"
SHORTEST = 8  # A shorter value, such as "1" or "true", would match ordinary text.
_BLOCK = 1 << 20


class Masker:
    """Finds and hides secret values. More can be added while it is in use, as when a login is refreshed."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: tuple[str, ...] = ()
        self.add(secrets)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, secrets: Iterable[str]) -> None:
        # Output is masked a line at a time, so each line of a longer secret is one too.
        lines = {line.strip() for secret in secrets for line in secret.splitlines()}
        known = {*self._secrets, *(line for line in lines if len(line) >= SHORTEST)}
        self._secrets = tuple(sorted(known, key=len, reverse=True))

    @property
    def longest(self) -> int:
        return len(self._secrets[0]) if self._secrets else 0

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def found(self, data: bytes) -> set[str]:
        return {secret for secret in self._secrets if secret.encode(errors="replace") in data}

    def found_in(self, path: Path) -> set[str]:
        """The secrets that a file holds, read in bounded memory."""
        found: set[str] = set()
        with path.open("rb") as file:
            window = b""
            while block := file.read(_BLOCK):
                window = window[-4 * self.longest :] + block
                found |= self.found(window)
        return found
