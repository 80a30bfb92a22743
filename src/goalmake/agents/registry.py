"""The bundled harnesses, under the overrides from goalmake.yaml and then the environment."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from goalmake import documents, resources
from goalmake.agents import schema
from goalmake.agents.harness import Harness, Wordings
from goalmake.documents import Node
from goalmake.errors import Refused, nearest

CONFIG = "AGENT_HARNESS_CONFIG"
CHAIN = "AGENT_HARNESS_CHAIN"


@dataclass(frozen=True)
class Registry:
    harnesses: Mapping[str, Harness]
    chain: tuple[str, ...]

    def harness(self, name: str, place: str = "") -> Harness:
        if name not in self.harnesses:
            by_binary = [known for known, harness in self.harnesses.items() if harness.binary == name]
            remedy = nearest(by_binary[0] if by_binary else name, self.harnesses)
            raise Refused(f'unknown agent "{name}".', place=place, remedy=remedy)
        return self.harnesses[name]


def load(node: Node | None, environ: Mapping[str, str]) -> Registry:
    """`node` is the value of `agents` in goalmake.yaml."""
    settings = node.mapping(("chain", "harnesses")) if node else {}
    bundled, common_errors = _bundled()
    layers = [settings["harnesses"]] if "harnesses" in settings else []
    if text := environ.get(CONFIG, "").strip():
        layers.append(_from_environment(text))
    declared = dict(bundled)
    for layer in layers:
        for name, fields in layer.mapping().items():
            declared[name] = _overlaid(declared.get(name), Node(fields.mapping(), fields.place, fields.field))
    for name in declared.keys() - bundled.keys():
        _check_added(name, declared[name], bundled)
    harnesses = {name: schema.harness(name, fields, common_errors) for name, fields in declared.items()}

    written = _names(settings.get("chain"))
    forced = _names(Node(environ.get(CHAIN, ""), CHAIN))
    registry = Registry(harnesses, tuple(forced or written or bundled))
    for name, place in (forced or written).items():
        registry.harness(name, place)
    return registry


@functools.cache
def _bundled() -> tuple[Mapping[str, Node], Wordings]:
    top = documents.load(resources.BUNDLED / "registry/harnesses.yaml").mapping()
    return top["harnesses"].mapping(), schema.wordings(top["errors"])


def _from_environment(text: str) -> Node:
    node = documents.parse_json(text, CONFIG)
    if not isinstance(node.value, dict):
        remedy = 'Write it as in {"mine": {"binary": "my-agent"}}.'
        raise Refused("must be a JSON object from harness names to their fields.", place=CONFIG, remedy=remedy)
    return node


def _overlaid(below: Node | None, above: Node) -> Node:
    """Mappings merge key by key; anything else is replaced."""
    if below is None or not isinstance(below.value, dict) or not isinstance(above.value, dict):
        return above
    changed = {key: _overlaid(below.value.get(key), node) for key, node in above.value.items()}
    return Node(below.value | changed, above.place, above.field)


def _check_added(name: str, fields: Node, bundled: Mapping[str, Node]) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise fields.refuse("is not a name that a chain can hold.", "Use letters, digits, - and _.")
    if "binary" not in fields.mapping():
        remedy = f"Add it to declare a new CLI, or name a bundled one. {nearest(name, bundled)}"
        raise fields.refuse('is not a bundled harness, and has no "binary".', remedy)


def _names(chain: Node | None) -> dict[str, str]:
    """Each name of a chain once, with its place."""
    items = chain.items() if chain else []
    return {name.strip(): item.place for item in items for name in item.text().split(",") if name.strip()}
