"""Checks HTTP exchanges against GitHub's OpenAPI description."""

import functools
import json
import re

import jsonschema


@functools.cache
def load(path):
    return Description(json.loads(path.read_bytes()))


class Description:
    def __init__(self, document):
        self._document = document
        by_literalness = sorted(document["paths"], key=lambda template: template.count("{"))
        # A branch's name is the one parameter that may hold slashes.
        patterns = (re.sub(r"\{[^}]*\}", "[^/]+", template.replace("{branch}", ".+")) for template in by_literalness)
        self._paths = list(zip(map(re.compile, patterns), by_literalness, strict=True))

    def request_faults(self, method, path, query, body):
        """How a request departs from the description. A parameter or field that it does not name is a fault."""
        operation = self._operation(method, path)
        if operation is None:
            return ["no such operation"]
        parameters = map(self._resolve, operation.get("parameters", []))
        known = {parameter["name"]: parameter["schema"] for parameter in parameters if parameter["in"] == "query"}
        typed = {name: int(value) if value.isdecimal() else value for name, value in query.items()}
        faults = self._invalid({"properties": known, "additionalProperties": False}, typed)
        described = operation.get("requestBody")
        if body is None:
            return faults + (["no body"] if described and described.get("required") else [])
        if described is None:
            return [*faults, "takes no body"]
        schema = described["content"]["application/json"]["schema"]
        return faults + self._invalid(schema, body) + self._unknown_fields(schema, body)

    def reply_faults(self, method, path, status, body):
        """A successful reply may leave fields out, but may not make any up."""
        reply = self._operation(method, path)["responses"].get(str(status))
        if reply is None:
            return [f"never answers {status}"]
        return self._unknown_fields(self._resolve(reply)["content"]["application/json"]["schema"], body)

    def _operation(self, method, path):
        template = next((template for pattern, template in self._paths if pattern.fullmatch(path)), None)
        return self._document["paths"][template].get(method.lower()) if template else None

    def _invalid(self, schema, value):
        validator = jsonschema.Draft4Validator({**schema, "components": self._document["components"]})
        return [error.message for error in validator.iter_errors(value)]

    def _unknown_fields(self, schema, value):
        forms = self._forms(schema)
        if isinstance(value, list):
            inner = {"anyOf": [form["items"] for form in forms if "items" in form]}
            return [fault for item in value for fault in self._unknown_fields(inner, item)]
        faults = []
        for name, item in value.items() if isinstance(value, dict) else ():
            inner = [form["properties"][name] for form in forms if name in form.get("properties", {})]
            faults += self._unknown_fields({"anyOf": inner}, item) if inner else [f"no field {name}"]
        return faults

    def _forms(self, schema):
        schema = self._resolve(schema)
        parts = [part for key in ("oneOf", "anyOf", "allOf") for part in schema.get(key, [])]
        return [schema, *(form for part in parts for form in self._forms(part))]

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        return functools.reduce(dict.get, node["$ref"].split("/")[1:], self._document)
