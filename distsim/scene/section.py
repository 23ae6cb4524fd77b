"""What all tables of a scene share: checks of their keys, and the choice among shapes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar, Union, get_args

from pydantic import BaseModel, BeforeValidator, Discriminator, GetPydanticSchema, Tag, model_validator

from distsim.scene.problems import KeyProblem, at_key, suggest
from distsim.scene.values import choose


class Section(BaseModel):
    model_config = {"frozen": True, "extra": "forbid", "defer_build": True}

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


def picked_by(pick: Callable[[Any], object]) -> GetPydanticSchema:
    """For a union: only the member that `pick` gives for a value checks it, and reports problems."""

    def schema(union: Any, build: Callable[[Any], Any]) -> Any:
        tags = {member: f"<{k}>" for k, member in enumerate(get_args(union))}  # Messages omit what is in <>.
        tagged = tuple(Annotated[member, Tag(tag)] for member, tag in tags.items())
        return build(Annotated[Union[tagged], Discriminator(lambda value: tags.get(pick(value)))])  # noqa: UP007

    return GetPydanticSchema(schema)


def _by_shape(union: Any, build: Callable[[Any], Any]) -> Any:
    models = {model.model_fields["shape"].default: model for model in get_args(union)}
    pick = picked_by(lambda entry: models.get(keys_of(entry).get("shape")))
    return build(Annotated[union, pick, kind_first("shape", list(models), next(iter(models)))])


def keys_of(value: Any) -> Mapping[str, Any]:
    """Of a table, before or after it is validated. Other values have none."""
    return vars(value) if isinstance(value, Section) else value if isinstance(value, Mapping) else {}


_Union = TypeVar("_Union")

# As in ByShape[BoxRegion | ConeRegion]: the key `shape` picks the model.
ByShape = Annotated[_Union, GetPydanticSchema(_by_shape)]
