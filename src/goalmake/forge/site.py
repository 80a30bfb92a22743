"""Which forge a remote is on. Nothing here handles a token."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from goalmake.errors import Refused
from goalmake.forge import address, client
from goalmake.forge.address import Address
from goalmake.forge.settings import ForgeSettings

GITHUB = "https://github.com"
_KNOWN = {
    "github.com": "github",
    "codeberg.org": "gitea",
    "gitea.com": "gitea",
    "gitlab.com": "none",
    "bitbucket.org": "none",
    "dev.azure.com": "none",
    "git.sr.ht": "none",
}


@dataclass(frozen=True)
class Site:
    kind: str  # "github" or "gitea"
    url: str  # The forge's home page.
    api: str
    repository: str  # "owner/name"
    pushes_with_token: bool  # False for an ssh remote, which has its own key.


def locate(settings: ForgeSettings, remote_url: str, environ: Mapping[str, str]) -> Site | None:
    """The settings decide first, then what Actions says of its own host, then the host's name, then a probe."""
    if settings.kind == "none":
        return None
    remote = address.parse(remote_url)
    guessed_url, guessed_repository = (remote and remote.split()) or ("", "")
    running_on = actions_url(environ)
    if running_on and _serves(running_on, remote):
        guessed_url = running_on
    url = settings.url or guessed_url or (remote.origin if remote else "")
    repository = settings.repository or guessed_repository
    if not (url and repository):
        if not (settings.kind or settings.url or settings.repository):
            return None
        problem = f'the URL of the remote "{settings.remote}" does not say which repository it is on which forge.'
        raise Refused(problem, place="goalmake.yaml", remedy='Under "forge:", give both "url" and "repository".')

    api = environ.get("GITHUB_API_URL", "").strip().rstrip("/") if url == running_on else ""
    kind = settings.kind or _kind_of_api(api) or _kind_of_host(url, environ)
    if not kind and (settings.url or url == running_on or (remote and remote.is_web)):
        kind = _probe(url)
    if kind in ("github", "gitea"):
        over_http = remote is not None and remote.is_web and remote.origin == address.origin(url)
        return Site(kind, url, api or _api(kind, url), repository, over_http)
    if settings.url:
        remedy = 'Correct "forge.url" in goalmake.yaml, or set "forge.kind".'
        raise Refused("answers as neither GitHub nor Gitea.", place=url, remedy=remedy)
    return None


def actions_url(environ: Mapping[str, str]) -> str:
    """The home page of the forge whose Actions run this process, or empty."""
    given = address.parse(environ.get("GITHUB_SERVER_URL") or environ.get("GITHUB_API_URL", ""))
    return address.home_page(given.url) if given else ""


def _serves(url: str, remote: Address | None) -> bool:
    if remote is None:
        return False
    return remote.origin == address.origin(url) if remote.is_web else remote.host == urlsplit(url).hostname


def _kind_of_api(api: str) -> str:
    return api and ("gitea" if api.endswith("/api/v1") else "github")


def _kind_of_host(url: str, environ: Mapping[str, str]) -> str:
    host = urlsplit(url).netloc
    return "github" if host.endswith(".ghe.com") or host == environ.get("GH_HOST") else _KNOWN.get(host, "")


def _probe(url: str) -> str:
    gitea = client.peek(f"{url}/api/v1/version")
    words = client.json_object(gitea)
    # A Gitea that is closed to visitors refuses even this, in words of its own.
    if (gitea.status_code == 200 and "version" in words) or "signed in user" in str(words.get("message")):
        return "gitea"
    headers = client.peek(f"{url}/api/v3/meta").headers
    return "github" if "X-GitHub-Enterprise-Version" in headers or "X-GitHub-Request-Id" in headers else ""


def _api(kind: str, url: str) -> str:
    if kind == "gitea":
        return f"{url}/api/v1"
    return url.replace("://", "://api.") if url == GITHUB or url.endswith(".ghe.com") else f"{url}/api/v3"
