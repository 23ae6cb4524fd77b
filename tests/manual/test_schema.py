"""The scene's JSON schema, under a validator that shares no code with the scene's own."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from distsim import InputError, load_scene
from distsim.cli.app import app
from distsim.examples import example_files
from distsim.scene.loading import apply_override

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def schema():
    return json.loads(CliRunner().invoke(app, ["schema"]).stdout)


def faults(schema, keys):
    return [f"{error.json_path}: {error.message}" for error in Draft7Validator(schema).iter_errors(keys)]


def changed(example, override):
    keys = tomllib.loads(example_files()[example].read_text("utf-8"))
    apply_override(keys, override)
    return keys


def parts(entry):
    """A schema and all those within it, short of references."""
    yield entry
    for inner in (*entry.get("anyOf", ()), entry.get("items"), entry.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from parts(inner)


def test_it_is_a_schema(schema):
    Draft7Validator.check_schema(schema)


def test_every_key_has_a_description_a_unit_and_a_default(schema):
    for table in (schema, *schema["definitions"].values()):
        for key, entry in table["properties"].items():
            place = f"{table['title']}.{key}"
            assert re.fullmatch(r"\S.* .*\.", entry.get("description", "")), f"{place} needs a sentence"
            for part in parts(entry):
                assert part.keys() & {"type", "enum", "anyOf", "$ref"}, f"{place} needs a type"
                assert part.get("type") != "number", f"{place} needs a unit: use positive, signed or vector"
            if "default" in entry:
                own = {**entry, "definitions": schema["definitions"]}
                assert not faults(own, entry["default"]), f"{place} has a default that cannot be written"


def test_every_shipped_scene_is_valid(schema):
    scenes = sorted((ROOT / "distsim" / "examples").rglob("*.toml"))
    assert set(example_files().values()) <= set(scenes)
    for scene in scenes:
        assert not faults(schema, tomllib.loads(scene.read_text("utf-8"))), scene


def test_every_scene_in_the_manual_is_valid(schema):
    pages = [page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md")]
    blocks = [block for page in pages for block in re.findall(r"```toml\n(\[.*?)```", page, re.DOTALL)]
    assert len(blocks) > 5
    for block in blocks:
        # An excerpt may leave out what is required, but nothing that it holds may be wrong.
        errors = Draft7Validator(schema).iter_errors(tomllib.loads(block))
        assert not [error.message for error in errors if not only_lacks_keys(error)], block


def only_lacks_keys(error):
    choices = {inner.relative_schema_path[0] for inner in error.context}
    return error.validator == "required" or any(
        all(only_lacks_keys(inner) for inner in error.context if inner.relative_schema_path[0] == choice)
        for choice in choices
    )


@pytest.mark.parametrize(
    ("example", "override"),
    [
        ("pebble-bed", 'time.step="2 ms"'),
        ("pebble-bed", 'gravity=[0, 0, "-1.62 m/s^2"]'),
        ("pebble-bed", "walls.floor.active=[1, inf]"),
        ("pebble-bed", 'walls.floor.acts_on="graphite"'),
        ("pebble-bed", 'domain.periodic={ x = ["-1 m", 1] }'),
        ("pebble-bed", 'particles.0.diameter={ uniform = ["2 cm", "4 cm"] }'),
        ("pebble-bed", "bodies=[{ radius = 0.1, position = [0, 0, 5] }]"),
        ("pebble-bed", 'output.fields=["velocity"]'),
    ],
)
def test_it_takes_what_a_scene_takes(schema, example, override):
    load_scene(example, [override])
    assert not faults(schema, changed(example, override))


@pytest.mark.parametrize(
    ("example", "override"),
    [
        ("pebble-bed", "materials.graphite.fricton=0.3"),
        ("pebble-bed", "materials.graphite.density=-1"),
        ("pebble-bed", "materials.steel={ density = 7800 }"),
        ("pebble-bed", 'time.end="soon"'),
        ("pebble-bed", "time.step=0"),
        ("pebble-bed", "gravity=[0, -9.81]"),
        ("pebble-bed", "seed=1.5"),
        ("pebble-bed", 'solver.method="newton"'),
        ("pebble-bed", 'walls.floor.shape="sphere"'),
        ("pebble-bed", "walls.floor.radius=1"),
        ("pebble-bed", "walls=[{ point = [0, 0, 0], normal = [0, 0, 1] }]"),
        ("pebble-bed", "bodies=[{ size = [1, 1, 1], position = [0, 0, 5] }]"),
        ("pebble-bed", 'particles.0.file="bed.csv"'),
        ("pebble-bed", 'particles.0.diameter={ sieve = ["2 mm", "4 mm"] }'),
        ("pebble-bed", "domain.periodic={ w = [0, 1] }"),
        ("pebble-bed", 'output.contacts="yes"'),
        ("bicycle", 'joints.0.type="hinge"'),
        ("bicycle", "joints.0.motor={ speed = [[0, 1]] }"),
    ],
)
def test_it_refuses_what_a_scene_refuses(schema, example, override):
    with pytest.raises(InputError):
        load_scene(example, [override])
    assert faults(schema, changed(example, override))
