"""Finding the token that was meant for a forge, and no other."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from goalmake import process
from goalmake.errors import Refused
from goalmake.forge import address
from goalmake.forge.site import GITHUB, Site, actions_url

_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITEA = ("GITEA_TOKEN", "FORGEJO_TOKEN")
VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", *_ENTERPRISE, *_GITEA)


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    source: str  # What messages call it, such as "GH_TOKEN".


def find(site: Site, environ: Mapping[str, str]) -> Token:
    names = _variables(site, environ)
    host = urlsplit(site.url).netloc
    token = next((Token(value, name) for name in names if (value := environ.get(name, "").strip())), None)
    if token is None and site.kind == "github":
        token = _ask_gh(host, environ)
    if token is None:
        login = f", or run `gh auth login --hostname {host}`" if site.kind == "github" else ""
        remedy = f'Set {names[0]}{login}. To push with no pull request, put "forge: none" in goalmake.yaml.'
        unused = [name for name in VARIABLES if environ.get(name, "").strip()]
        note = f" {unused[0]} is meant for another host, so it was not sent." if unused else ""
        raise Refused(f"there is no token for this forge.{note}", place=site.url, remedy=remedy)
    if not re.fullmatch(r"[!-~]+", token.value):
        raise Refused("holds characters that no token has.", place=token.source, remedy="Copy the token again.")
    return token


def _variables(site: Site, environ: Mapping[str, str]) -> tuple[str, ...]:
    """GH_TOKEN is github.com's, and so is GITHUB_TOKEN unless another host's Actions issued it."""
    issuer = actions_url(environ) or GITHUB
    from_actions = ("GITHUB_TOKEN",) if address.origin(issuer) == address.origin(site.url) else ()
    host = urlsplit(site.url).netloc
    # gh also keeps the token of a ghe.com tenant in GH_TOKEN, and names the tenant in GH_HOST.
    tenant = host.endswith(".ghe.com") and (from_actions or host == environ.get("GH_HOST"))
    if site.url == GITHUB or tenant:
        return ("GH_TOKEN", *from_actions)
    return (*(_GITEA if site.kind == "gitea" else _ENTERPRISE), *from_actions)


def _ask_gh(host: str, environ: Mapping[str, str]) -> Token | None:
    gh = shutil.which("gh", path=environ.get("PATH", os.defpath))
    if gh is None:
        return None
    # gh would answer with these, which were just found to be another host's.
    stored_only = {name: value for name, value in environ.items() if name not in VARIABLES}
    answer = process.capture([gh, "auth", "token", "--hostname", host], env=stored_only, timeout=30)
    value = answer.stdout.decode(errors="replace").strip()
    return Token(value, "`gh auth token`") if answer.returncode == 0 and value else None
