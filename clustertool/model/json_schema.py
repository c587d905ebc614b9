"""The JSON Schema with which editors complete and check cluster.yml."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from clustertool.model.sections import ClusterFile


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        # Some defaults only mark a value that loading fills in; the manual has the real ones.
        inner = self.generate_inner(schema["schema"])
        is_container = inner.get("type") in ("object", "array") or "$ref" in inner
        return {"anyOf": [inner, {"type": "null"}]} if is_container else inner

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        values = self.generate_inner(schema["values_schema"])
        pattern = self.generate_inner(schema["keys_schema"]).get("pattern")
        if "$ref" in values:  # a key with nothing under it
            values = {"anyOf": [values, {"type": "null"}]}
        names = {"propertyNames": {"pattern": pattern}} if pattern else {}
        return {"type": "object", "additionalProperties": values, **names}


def json_schema_text() -> str:
    schema = ClusterFile.model_json_schema(schema_generator=_ForEditors)
    extras = {"title": "clustertool cluster file", "patternProperties": {"^x-": {}}}
    return json.dumps({"$schema": _ForEditors.schema_dialect, **schema, **extras}, indent=2) + "\n"
