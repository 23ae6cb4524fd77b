import math
import pickle
import re
import tomllib

import numpy as np
import pytest
from pydantic import ValidationError

from distsim.errors import InputError
from distsim.scene import Scene, load_scene

TEXT = """\
[time]
end = 2.0

[materials.steel]
density = 7800
friction = 0.2

[[walls]]
name = "floor"
shape = "plane"
point = [
    0, 0,
    0,
]
normal = [0, 3, 4]

[[walls]]
name = "tube"
shape = "cylinder"
base = [0, 0, 0]
radius = "35 cm"
height = 1

[[particles]]
count = 10
diameter = 0.01
[particles.region]
shape = "box"
min = [0, 0, 0]
max = [1, 1, 1]

[[particles]]
file = "bed.csv"
type = "fuel"

[[bodies]]
name = "ball"
shape = "sphere"
radius = 0.03
position = [0, 0, 1]
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "bed.csv").write_text("x,y,z,radius\n")
    (tmp_path / "scene.toml").write_text(TEXT)
    return tmp_path / "scene.toml"


def test_values_are_resolved(path):
    scene = load_scene(path)
    assert scene.gravity == (0, 0, -9.81)
    assert scene.walls[0].normal == (0, 0.6, 0.8)
    assert (scene.walls[1].radius, scene.walls[1].axis) == (0.35, (0, 0, 1))
    assert {entry.material for entry in scene.walls + scene.particles + scene.bodies} == {"steel"}
    assert scene.particles[1].file == path.resolve().with_name("bed.csv")
    assert (scene.type_names, scene.origin) == (["", "fuel"], str(path))
    with pytest.raises(ValidationError, match="frozen"):
        scene.time.end = 3


def test_json_keeps_every_bit_and_needs_no_particle_file(path):
    scene = load_scene(path, ["walls.floor.normal=[0.1, 0.7, 0.3]", "time.step=0.1234567890123456"])
    path.with_name("bed.csv").unlink()
    stored = Scene.from_json(scene.to_json())
    assert (stored, stored.walls, stored.time) == (scene, scene.walls, scene.time)
    assert pickle.loads(pickle.dumps(scene)) == scene


def test_python_takes_the_same_names(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    keys = tomllib.loads(TEXT)
    keys["bodies"][0]["position"] = np.array([0, 0, 1])
    keys["particles"][0]["count"] = np.int64(10)
    scene = Scene(**keys)
    assert scene.type_names  # Using a scene must not add to its keys.
    assert scene == load_scene(path) == Scene(**dict(scene))
    with pytest.raises(InputError, match=r"^Scene: time\.end: .*not a unit of a time"):
        Scene(time={"end": "2 m"})


def test_empty_scene_is_valid():
    assert Scene(time={"end": 1}).pair_table("friction").shape == (0, 0)


def test_pair_takes_the_smaller_friction_unless_overridden():
    materials = {
        name: {"density": 1, "friction": mu} for name, mu in zip("abc", (0.5, 0.1, 0.3), strict=True)
    }
    scene = Scene(time={"end": 1}, materials=materials, pairs=[{"materials": ["c", "a"], "friction": 0.9}])
    assert scene.pair_table("friction").tolist() == [[0.5, 0.1, 0.9], [0.1, 0.1, 0.1], [0.9, 0.1, 0.3]]


def test_keys_at_their_idle_values_change_nothing(path):
    idle = [f"materials.steel.{key}=0" for key in ("restitution", "rolling_friction", "compliance")]
    idle += ["materials.steel.cohesion=0 N", "walls.0.velocity=[0,0,0]", "walls.0.active=[0,inf]"]
    idle += ["bodies.0.orientation=[1,0,0,0]", "inlets=[]", "domain.periodic={}"]
    assert load_scene(path, idle) == load_scene(path)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        (
            "friction = 0.2",
            "fricton = 0.2",
            6,
            'materials.steel.fricton: unknown key. Did you mean "friction"',
        ),
        ("friction = 0.2", "", 4, "materials.steel.friction: missing"),
        ("friction = 0.2", "friction = true", 6, "true is not a number"),
        ("friction = 0.2", "friction = 0,2", 6, "not valid TOML.*decimal point"),
        ("end = 2.0", "end = inf", 2, "time.end: must be finite"),
        ("end = 2.0", "end = 2.0\ngravity = [0, 0, 0]", 3, "top of the scene"),
        ("[0, 3, 4]", "[0, 0, 0]", 15, "walls.floor.normal: has zero length"),
        ("[0, 3, 4]", "[0, nan, 1]", 15, "walls.floor.normal.1: must be finite"),
        ("[0, 3, 4]", "[0, 1]", 15, "three values"),
        ('"35 cm"', '"35 s"', 21, "walls.tube.radius: .*not a unit of a length"),
        ('"35 cm"', "35 cm", 21, "not valid TOML.*in quotes"),
        ('"35 cm"', "-1", 21, "above zero"),
        ('"tube"', '"floor"', 18, "walls.1.name: .*already the name of walls.0"),
        ('"cylinder"', '"cilinder"', 19, 'Did you mean "cylinder"'),
        ("count = 10", "count = 2.5", 25, "whole number"),
        ("diameter = 0.01", "diameter = { sieve = [1, 2] }", 26, "diameter.passing: missing"),
        ("max = [1, 1, 1]", "max = [1, 0, 1]", 30, "particles.0.region.max: must be above min in y"),
        ("bed.csv", "lost.csv", 33, "there is no file .*lost.csv"),
        ('file = "', 'fille = "', 33, 'Did you mean "file"'),
        ('type = "fuel"', "count = 3", 34, "belongs to a fill"),
        ('type = "fuel"', 'material = "stel"', 34, 'unknown material "stel". Did you mean "steel"'),
        ("[[bodies]]", "[bodies]", 36, r"\[\[bodies\]\]"),
        ("radius = 0.03", "radius = 0.03\nfixed = true\nvelocity = [1, 0, 0]", 41, "cannot move"),
        ("end = 2.0", "end = 2.0\n[materials.glass]\ndensity = 1\nfriction = 0", 11, "one of: glass, steel"),
    ],
)
def test_error_names_line_key_and_remedy(path, old, new, line, message):
    path.write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=rf"scene\.toml, line {line}: .*{message}"):
        load_scene(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_scene_saved_on_windows(path, encoding):
    expected = load_scene(path)
    path.write_text(TEXT, encoding=encoding, newline="\r\n")
    assert load_scene(path) == expected


def test_overrides(path):
    overrides = ["time.step=2 ms", "solver.method=pgs", "walls.tube.radius=0.5", "particles.0.count=1e3"]
    overrides += ["gravity.2=-1.6", 'bodies.ball.position=[1, 2, "3 cm"]', "particles.1.type=7"]
    scene = load_scene(path, overrides)
    assert (scene.time.step, scene.solver.method, scene.walls[1].radius) == (0.002, "pgs", 0.5)
    assert (scene.particles[0].count, scene.particles[1].type) == (1000, "7")
    assert (scene.gravity, scene.bodies[0].position) == ((0, 0, -1.6), (1, 2, 0.03))


def test_inlets_and_outlets_are_set_by_name():
    changes = ["inlets.top.velocity.2=-1", "outlets.discharge.rate=7", "inlets.top.name=1"]
    scene = load_scene("reactor", [*changes, "outlets.discharge.return_to=1", "walls.floor.belt.0=2"])
    assert (scene.inlets[0].velocity, scene.walls[3].belt) == ((0, 0, -1), (2, 0, 0))
    assert (scene.outlets[0].rate, scene.outlets[0].return_to) == (7, "1")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("time.step", "KEY=VALUE"),
        ("time..step=1", "key with dots"),
        ("tim.step=1", 'Did you mean "time"'),
        ("time.end=-1", "zero or more"),
        ("time.end.x=1", "single value"),
        ("walls.flor.point=[0,0,0]", 'Did you mean "floor"'),
        ("particles.count=5", "entries are: 0, 1"),
        ("gravity=[0,0", "not valid TOML"),
        ("solver.method=cg", "is a linear method"),
        ('pairs=[{materials=["steel","steel"]},{materials=["steel","steel"]}]', "same materials"),
    ],
)
def test_bad_override_is_named(path, override, message):
    with pytest.raises(InputError, match=f"--set {re.escape(override)}: .*{message}"):
        load_scene(path, [override])


def test_pebble_bed_starts_loose():
    (fill,) = load_scene("pebble-bed").particles
    assert fill.count * math.pi / 6 * fill.diameter**3 / fill.region.volume == pytest.approx(0.27, abs=0.005)
