"""The image that sessions run: the user's own, or a base with git and the agent CLIs added."""

import hashlib
import io
import tarfile
from collections.abc import Callable, Collection
from typing import Any

from goalmake.errors import Refused
from goalmake.resources import BUNDLED
from goalmake.sandboxes import environment
from goalmake.sandboxes.docker.engine import Engine

DEFAULT_BASE = "python:3.13"
NODE_IMAGES = {"glibc": "node:24-bookworm-slim", "musl": "node:24-alpine"}
# Prints where the agents' Node should come from: the base itself, or the image for its C library.
SURVEY = """
if npm --version >/dev/null 2>&1 && node -e '
  const [major, minor] = process.versions.node.split(".").map(Number)
  process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)'
then echo own
elif [ -e /etc/alpine-release ]; then echo musl
else echo glibc
fi
"""
_RECIPE = ("Dockerfile", "install-agents.sh", "install-tools.sh")


def pulled(engine: Engine, name: str, say: Callable[[str], None]) -> dict[str, Any]:
    """The engine's description of an image, which is fetched if it is absent."""
    if not (found := engine.image(name)):
        say(f"Pulling the image {name}.")
        engine.pull(name)
        found = engine.image(name)
    if not found:
        raise Refused(
            f'the image "{name}" is missing after its pull.', place="docker", remedy=f"Try: docker pull {name}"
        )
    return found


def tag(base_id: str, packages: Collection[str]) -> str:
    """A name that changes with everything that goes into the image."""
    content = hashlib.sha256(_context() + " ".join([base_id, *sorted(set(packages))]).encode())
    return f"goalmake-sandbox:{content.hexdigest()[:16]}"


def build(engine: Engine, name: str, base: str, node: str, packages: Collection[str], network: str | None) -> None:
    arguments = {"BASE_IMAGE": base, "NODE_IMAGE": node, "PACKAGES": " ".join(sorted(set(packages)))}
    reach = environment.network_variables()
    # The engine keeps proxies out of the image's history. Other arguments are recorded there.
    arguments |= {variable: value for variable, value in reach.items() if variable.upper().endswith("_PROXY")}
    arguments["REGISTRY"] = reach.get("npm_config_registry") or reach.get("NPM_CONFIG_REGISTRY", "")
    engine.build(_context(), name, arguments, network)


def _context() -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in _RECIPE:
            content = (BUNDLED / "sandbox" / name).read_bytes()
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()
