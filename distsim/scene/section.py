"""What all tables of a scene share: checks of their keys, and the choice among shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar, Union, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    GetPydanticSchema,
    Tag,
    model_validator,
)

from distsim.scene.problems import KeyProblem, at_key, suggest
from distsim.scene.values import choose


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, keys: Any) -> Any:
        if not isinstance(keys, Mapping):
            return keys
        for key in keys:
            if key in ("gravity", "seed") and key not in cls.model_fields:
                raise KeyProblem((key,), "belongs at the top of the scene, above the first [table].")
            if key not in cls.model_fields:
                raise KeyProblem((key,), f"unknown key. {suggest(key, cls.model_fields, 'keys here')}")
        for key, field in cls.model_fields.items():
            if field.is_required() and key not in keys:
                raise KeyProblem((key,), f"missing. Add it: {field.description}")
        return dict(keys)


def kind_first(key: str, kinds: Sequence[str], example: str) -> BeforeValidator:
    """Checks the key that names a table's kind before the others, whose meaning depends on it."""

    def check(keys: Any) -> Any:
        if isinstance(keys, Section):
            return keys
        if not isinstance(keys, Mapping):
            raise ValueError(f'must be a table of keys, such as {{ {key} = "{example}", ... }}.')
        if key not in keys:
            raise KeyProblem((key,), f"missing. Add one of: {', '.join(kinds)}.")
        at_key(key, choose, keys[key], kinds)
        return keys

    return BeforeValidator(check)


def _shape_tag(entry: Any) -> str:
    """The brackets let messages tell these tags from keys."""
    return f"<{entry['shape'] if isinstance(entry, Mapping) else getattr(entry, 'shape', '')}>"


def _tagged_by_shape(union: Any) -> Any:
    models = {model.model_fields["shape"].default: model for model in get_args(union)}
    tagged = tuple(Annotated[model, Tag(f"<{shape}>")] for shape, model in models.items())
    check = kind_first("shape", list(models), next(iter(models)))
    return Annotated[Union[tagged], Discriminator(_shape_tag), check]  # noqa: UP007


_Union = TypeVar("_Union")

# As in ByShape[BoxRegion | ConeRegion]: the key `shape` picks the model.
ByShape = Annotated[_Union, GetPydanticSchema(lambda union, build: build(_tagged_by_shape(union)))]
