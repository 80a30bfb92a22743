"""The optional `forge:` mapping of goalmake.yaml."""

import re
from dataclasses import dataclass

from goalmake.documents import Node
from goalmake.forge import address

KINDS = ("github", "gitea", "none")


@dataclass(frozen=True)
class ForgeSettings:
    """An empty field is worked out from the remote's URL."""

    kind: str = ""  # One of KINDS. Enterprise is "github", and Forgejo is "gitea".
    url: str = ""  # The forge's home page, such as "https://example.com/git".
    remote: str = "origin"
    repository: str = ""  # "owner/name"


def read_settings(node: Node | None) -> ForgeSettings:
    """Read the mapping. `forge: none` is short for `forge: {kind: none}`."""
    if node is None:
        return ForgeSettings()
    readers = {"kind": _kind, "url": _url, "remote": _remote, "repository": _repository}
    entries = {"kind": node} if isinstance(node.value, str) else node.mapping(readers)
    return ForgeSettings(**{key: readers[key](entry) for key, entry in entries.items()})


def _kind(node: Node) -> str:
    return "gitea" if node.text().strip().lower() == "forgejo" else node.choice(KINDS)


def _url(node: Node) -> str:
    if "@" in node.text():
        raise node.refuse("must hold no user or token.", "Give the forge's home page; tokens go in the environment.")
    page = address.parse(node.text())
    if page is None or not page.is_web:
        raise node.refuse(f'cannot be "{node.text()}".', "Give the forge's home page, as in https://git.example.com.")
    return address.home_page(page.url)


def _remote(node: Node) -> str:
    if not re.fullmatch(r"\w[\w./-]*", name := node.text().strip()):
        raise node.refuse("must be the name of a git remote.", "Give one of the names that `git remote` lists.")
    return name


def _repository(node: Node) -> str:
    if not address.is_repository(name := node.text().strip().removesuffix(".git")):
        raise node.refuse("must be an owner and a name.", "Write it as in octocat/hello-world.")
    return name
