"""From the settings to a sandbox. Only the chosen one is imported."""

from collections.abc import Callable

from goalmake.sandboxes.base import Host, Sandbox
from goalmake.sandboxes.settings import SandboxSettings


def create(settings: SandboxSettings, host: Host, say: Callable[[str], None]) -> Sandbox:
    """`say` gives the person one line of progress, as when an image is being built."""
    from goalmake.sandboxes.plain import Plain

    if settings.kind != "none":
        raise NotImplementedError(settings.kind)
    return Plain(settings, host)
