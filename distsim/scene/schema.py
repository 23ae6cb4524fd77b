"""The JSON schema of a scene file, made from the scene's own types."""

import math
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from distsim.scene.bodies import Sphere
from distsim.scene.model import Scene
from distsim.scene.shapes import SpherePart

_NEED_NO_SHAPE = (Sphere, SpherePart)


def scene_schema() -> dict[str, Any]:
    """It knows each key by itself: its name, type and range. Only loading a scene checks keys together."""
    schema = Scene.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_ForToml)
    definitions = schema.pop("$defs")
    # Draft 7 is the newest that the editors' TOML plug-ins all read.
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    heading = {"title": "distsim scene", "description": "Bare numbers are SI. A string may name a unit."}
    return draft | schema | heading | {"definitions": definitions}


class _ForToml(GenerateJsonSchema):
    """TOML has no null: a key that is not wanted is left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = self.generate_inner(schema["schema"])
        default = schema.get("default")
        return described if default is None else {**described, "default": _plain(default)}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        # Not oneOf: a joint without a drive fits both of its kinds.
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        described = super().tuple_schema(schema)
        if "prefixItems" in described:  # Not in draft 7, and a scene's lists hold one kind of value.
            described["items"] = described.pop("prefixItems")[0]
        return described

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        if "shape" in described["properties"] and schema["cls"] not in _NEED_NO_SHAPE:
            described["required"] = ["shape", *described.get("required", ())]
            del described["properties"]["shape"]["default"]
        return described

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _plain(default: object) -> object:
    if isinstance(default, tuple):
        return [_plain(part) for part in default]
    return "inf" if default == math.inf else default
