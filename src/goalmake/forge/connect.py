"""From a git remote to its forge."""

from collections.abc import Mapping

from goalmake.forge import tokens
from goalmake.forge.base import Forge
from goalmake.forge.gitea import Gitea
from goalmake.forge.github import GitHub
from goalmake.forge.settings import ForgeSettings
from goalmake.forge.site import locate


def connect(settings: ForgeSettings, remote_url: str, environ: Mapping[str, str]) -> Forge | None:
    """The remote's forge, or None if it is on none that we know, so that the caller only pushes.

    An unknown http(s) host is asked what it is, without a token. The token is first sent by the forge's methods.
    """
    site = locate(settings, remote_url, environ)
    if site is None:
        return None
    token = tokens.find(site, environ)
    return GitHub(site, token, environ) if site.kind == "github" else Gitea(site, token, environ)


def secrets(environ: Mapping[str, str]) -> list[str]:
    """The forge tokens in an environment, for masking. One from `gh` is known only later, as `Forge.token`."""
    return list(dict.fromkeys(value for name in tokens.VARIABLES if (value := environ.get(name, "").strip())))
