"""The URLs of git remotes and of forges."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

_WEB_PORTS = {"http": 80, "https": 443}
_SSH = ("ssh", "git+ssh", "ssh+git", "git")
_SCP = re.compile(r"(?:[^/]*@)?(\[[0-9a-fA-F:]+\]|[\w.-]+):(?!:)(.*)")
_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


@dataclass(frozen=True)
class Address:
    """A place on another machine. It keeps no credentials, so it is safe to show."""

    scheme: str
    host: str
    port: int | None  # None for the scheme's usual one.
    path: str  # With no slash at either end.

    @property
    def is_web(self) -> bool:
        return self.scheme in _WEB_PORTS

    @property
    def authority(self) -> str:
        """The host and port of its web server, which for ssh is a guess."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port and self.is_web else host

    @property
    def origin(self) -> str:
        return f"{self.scheme if self.is_web else 'https'}://{self.authority}"

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.path}".rstrip("/")

    def split(self) -> tuple[str, str] | None:
        """A remote as the forge's home page and "owner/name", if it has that shape."""
        *above, name = self.path.removesuffix(".git").split("/")
        if not above or not is_repository(repository := unquote(f"{above[-1]}/{name}")):
            return None
        return "/".join([self.origin, *(above[:-1] if self.is_web else [])]), repository


def parse(url: str) -> Address | None:
    """Read an http(s), ssh, git or scp-like URL. Anything else, such as a local path, is None."""
    url = url.strip()
    if "://" not in url and (scp := _SCP.fullmatch(url)):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host or parts.scheme not in (*_WEB_PORTS, *_SSH):
        return None
    scheme = "https" if parts.scheme == "http" and _ALIASES.get(host, host) == "github.com" else parts.scheme
    usual = port == _WEB_PORTS.get(parts.scheme)
    return Address(scheme, _ALIASES.get(host, host), None if usual else port, parts.path.strip("/"))


def origin(url: str) -> str:
    """Scheme, host and port in one spelling, to compare by; empty for what is no URL."""
    parsed = parse(url)
    return parsed.origin if parsed else ""


def home_page(url: str) -> str:
    """A forge's home page, given that or the root of its API."""
    page = re.sub(r"/api/v[13]$", "", url.rstrip("/"))
    return re.sub(r"^https://api\.(github\.com|[\w-]+\.ghe\.com)$", r"https://\1", page)


def is_repository(name: str) -> bool:
    return re.fullmatch(r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+", name, re.ASCII) is not None
