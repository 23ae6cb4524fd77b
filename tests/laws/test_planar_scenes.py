"""Planar scenes: their mechanics against formulas, their fills, and what they refuse."""

import math

import numpy as np
import pytest
from fill_scenes import initial_bodies
from law_scenes import STRIBECK, XZ, sheet
from rigid_scenes import box, turn
from scenes import FLOOR, GRAVITY, RADIUS, final_frame, scene, sphere, start
from scipy.spatial import KDTree

import distsim
from distsim.errors import InputError
from distsim.ranks.world import World


def planar(bodies=(), walls=(), end=0.4, step=0.002, **keys):
    """Every test here has static friction, so that they share their kernels."""
    return scene(bodies, walls, end, step, STRIBECK, **{"domain": XZ, **keys})


def placed(*fills, **keys):
    table = initial_bodies(planar(particles=list(fills), **keys), World())
    first, second = KDTree(table.position).query_pairs(2 * table.radius.max(), output_type="ndarray").T
    apart = np.linalg.norm(table.position[first] - table.position[second], axis=1)
    assert (apart >= (table.radius[first] + table.radius[second]) * (1 - 1e-8)).all()
    return table


DISC = {"shape": "cylinder", "radius": RADIUS, "height": 0.01, "orientation": turn([1, 0, 0], math.pi / 2)}


@pytest.mark.parametrize(
    ("body", "share"), [({"radius": RADIUS}, 5 / 7), (DISC, 2 / 3)], ids=["ball", "disc"]
)
def test_rolling_down_a_slope(device, body, share):
    gravity = [GRAVITY * math.sin(0.3), 0, -GRAVITY * math.cos(0.3)]
    frame = final_frame(planar([{**body, "position": [0, 0, RADIUS]}], [FLOOR], gravity=gravity), device)
    speed = share * gravity[0] * frame.time
    assert frame.velocity[0] == pytest.approx([speed, 0, 0], rel=2e-3, abs=1e-4)
    assert frame.angular_velocity[0] == pytest.approx([0, speed / RADIUS, 0], rel=2e-3)


@pytest.mark.parametrize("keys", [{}, {"orientation": turn([0, 1, 0], 1)}], ids=["spheres", "shapes"])
def test_a_wall_that_leans_holds_a_ball_and_one_along_the_plane_is_ignored(device, keys):
    walls = [
        FLOOR | {"normal": [0, 0.8, 0.6]},
        {"shape": "plane", "point": [0, -0.01, 0], "normal": [0, 1, 0]},
    ]
    frame = final_frame(planar([sphere([0, 0, 0.1], **keys)], walls), device)
    assert frame.position[0] == pytest.approx([0, 0, RADIUS / 0.6], abs=1e-4)


def test_a_tilted_body_turns_by_its_moment_about_the_normal(device):
    """In space it would wobble."""
    size, tilt, torque = (0.3, 0.1, 0.05), 0.6, 0.02
    body = box([0, 0, 0], size, name="bar", mass=2.0, orientation=turn([0, 0, 1], tilt))
    free = box([2, 0, 0], size, orientation=body["orientation"], angular_velocity=[0, 5, 0])
    forces = [{"body": "bar", "torque": [0, torque, 0]}]
    frame = final_frame(planar([body, free], gravity=[0, 0, 0], forces=forces), device)
    x, y, z = np.square(size)
    moment = 2.0 / 12 * ((y + z) * math.sin(tilt) ** 2 + (x + z) * math.cos(tilt) ** 2)
    assert frame.angular_velocity[:, 1] == pytest.approx([torque * frame.time / moment, 5], rel=1e-5)
    c, s, angle = math.cos(tilt / 2), math.sin(tilt / 2), 5 * frame.time / 2
    expected = [c * math.cos(angle), s * math.sin(angle), c * math.sin(angle), s * math.cos(angle)]
    assert frame.orientation[1] == pytest.approx(expected, abs=1e-6)


def test_a_tilted_body_takes_an_impact_by_its_moment_about_the_normal(device):
    """A ball hits the flat face of a plate that is tilted about that face's normal, with no friction."""
    size, tilt, arm = (0.02, 0.2, 0.6), 0.3, 0.1
    plate = box([0, 0, 0], size, mass=2.0, orientation=turn([1, 0, 0], tilt))
    ball = sphere([-0.041, 0, arm], mass=1.0, velocity=[1, 0, 0], material="slick")
    materials = {"graphite": {"density": 1, **STRIBECK}, "slick": {"density": 1, "friction": 0}}
    bodies = [plate | {"material": "graphite"}, ball]
    frame = final_frame(planar(bodies, end=0.004, gravity=[0, 0, 0], materials=materials), device)
    x, y, z = np.square(size)
    moment = 2.0 / 12 * ((x + z) * math.cos(tilt) ** 2 + (x + y) * math.sin(tilt) ** 2)
    impulse = 1 / (1 + 1 / 2.0 + arm**2 / moment)
    assert frame.angular_velocity[0] == pytest.approx([0, impulse * arm / moment, 0], rel=5e-3)


def test_a_hinged_bar_swings_with_its_period(device):
    length, swing = 0.3, 0.05
    centre = [length / 2 * math.sin(swing), 0, -length / 2 * math.cos(swing)]
    bar = box(centre, (0.02, 0.02, length), name="bar", orientation=turn([0, 1, 0], -swing))
    hinge = {"type": "revolute", "bodies": ["bar", "ground"], "anchor": [0, 0, 0], "axis": [0, 1, 0]}
    rate = math.sqrt(GRAVITY * length / 2 / (length**2 / 3 + 0.02**2 / 12))
    frame = final_frame(planar([bar], end=0.68, joints=[hinge]), device)
    assert frame.position[0, 0] == pytest.approx(
        centre[0] * math.cos(rate * frame.time), abs=0.01 * centre[0]
    )


@pytest.mark.parametrize("fraction", [0.3, 0.6, 0.8])
def test_random_fills_up_to_a_dense_area_fraction(fraction):
    count = round(fraction / (math.pi * 0.02**2))
    table = placed({"count": count, "diameter": 0.04, "region": sheet([0, 0], [1, 1])})
    assert len(table) == count
    assert not table.position[:, 1].any()
    assert np.abs(table.position[:, ::2] - 0.5).max() <= 0.48 + 1e-9


@pytest.mark.parametrize("plane", ["xy", "xz", "yz"])
def test_two_sizes_fill_the_circle_that_the_plane_cuts_from_a_drum(plane):
    across = ["yz", "xz", "xy"].index(plane)
    drum = {
        "shape": "cylinder",
        "base": [0, 0, 0],
        "axis": np.eye(3)[across].tolist(),
        "radius": 0.5,
        "height": 0.001,
    }
    fills = [{"count": count, "diameter": size, "region": drum} for count, size in ((150, 0.05), (300, 0.03))]
    table = placed(*fills, domain={"plane": plane}, gravity=[0, 0, 0])
    assert not table.position[:, across].any()
    assert 0.49 < (np.linalg.norm(table.position, axis=1) + table.radius).max() <= 0.5 + 1e-9


@pytest.mark.parametrize(("lattice", "count"), [("sc", 10 * 10), ("hcp", 6 * 10 + 5 * 9)])
def test_lattices(lattice, count):
    table = placed({"lattice": lattice, "diameter": 0.09, "jitter": 0.005, "region": sheet([0, 0], [1, 1])})
    assert len(table) == count
    assert not table.position[:, 1].any()


def test_a_fill_of_shapes_is_turned_about_the_normal_alone():
    body = {"shape": "box", "size": [0.04, 0.02, 0.01]}
    turns = placed({"count": 100, "body": body, "region": sheet([0, 0], [1, 1])}).orientation
    assert not turns[:, [1, 3]].any()
    assert np.linalg.norm(turns, axis=1) == pytest.approx(1)
    assert (turns[:, 2] ** 2).mean() == pytest.approx(0.5, abs=0.1)


def test_an_inlet_and_an_outlet_with_no_thickness(device):
    inlet = {"region": sheet([0, 0], [0.5, 0.1]), "rate": 200, "diameter": 0.02, "count": 30}
    simulation = start(
        planar(inlets=[inlet], outlets=[{"region": sheet([-1, -2], [1, -1])}], end=0.7), device
    )
    simulation.run(until=0.2)
    assert len(simulation.frame()) == 30
    assert not simulation.frame().position[:, 1].any()
    simulation.run()
    assert len(simulation.frame()) == 0


def test_a_stored_scene_is_the_same_scene():
    example = distsim.load_scene("planar-hopper")
    assert distsim.Scene.from_json(example.to_json()) == example


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1e-12,0,0", None),
        ("0.01,0,0", "centres whose y"),
        ("0,1,0", "velocities along y"),
        ("0,0,1", "spins about"),
    ],
)
def test_a_particle_file_must_be_in_the_plane(tmp_path, row, message):
    (tmp_path / "bed.csv").write_text(f"x,z,radius,vx,vz,wy,wz,y,vy,wx\n1,2,0.1,3,0,4,0,{row}\n")
    given = planar(particles=[{"file": str(tmp_path / "bed.csv")}])
    if message:
        with pytest.raises(InputError, match=f"particles.0: the file has {message}"):
            initial_bodies(given, World())
    else:
        assert initial_bodies(given, World()).position.tolist() == [[1, 0, 2]]


BALL = [sphere([0, 0, 1], name="ball")]
HINGE = {"type": "revolute", "bodies": ["ball", "ground"], "anchor": [0, 0, 2], "axis": [0, 1, 0]}
FILL = {"diameter": 0.1, "region": sheet([0, 0], [1, 1])}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"domain": {"plane": "xy"}}, r"gravity: has a part along z.*Set gravity = \[0, -9.81, 0\]"),
        ({"domain": {"plane": "zx"}}, "domain.plane: .* is not a choice"),
        ({"domain": XZ | {"axis": "y"}}, "domain.axis: is across the plane xz. Use x or z"),
        ({"domain": XZ | {"periodic": {"y": [0, 1]}}}, "periodic.y: is across the plane"),
        ({"bodies": [sphere([0, 0.5, 0])]}, "position: puts the centre of mass at y = 0.5 m.*Set its y to 0"),
        ({"bodies": [sphere([0, 0, 0], velocity=[0, 1, 0])]}, "velocity: has y = 1"),
        ({"bodies": [sphere([0, 0, 0], angular_velocity=[1, 0, 0])]}, "angular_velocity: would turn"),
        ({"walls": [FLOOR | {"belt": [0, 1, 0]}]}, "floor.belt: has y = 1"),
        ({"walls": [FLOOR | {"oscillation": {"amplitude": [0, 1, 0], "frequency": 1}}]}, "amplitude: has y"),
        ({"bodies": BALL, "joints": [HINGE | {"axis": [1, 0, 0]}]}, "axis: would turn"),
        ({"bodies": BALL, "joints": [HINGE | {"type": "prismatic"}]}, "axis: has y = 1"),
        ({"bodies": BALL, "joints": [HINGE | {"type": "cylindrical"}]}, "Use a revolute or prismatic"),
        ({"bodies": BALL, "forces": [{"body": "ball", "force": [0, 1, 0]}]}, "force: has y = 1"),
        ({"particles": [FILL | {"height": 0.5}]}, "height: cannot go with domain.plane"),
        ({"particles": [FILL | {"lattice": "bcc"}]}, 'Use "hcp"'),
        ({"particles": [FILL | {"count": 125}]}, "overfull.*0.982"),
        (
            {"outlets": [{"region": {"shape": "box", "min": [0, 1, 0], "max": [1, 2, 1]}}]},
            "misses domain.plane",
        ),
        ({"domain": {"plane": "xy"}, "gravity": [0, 0, 0], "outlets": [{"below": 0}]}, "Use a `region`"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        initial_bodies(planar(**keys), World())


DUMP = (
    "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS pp pp pp\n0 4\n-0.5 0.5\n0 4\nITEM: ATOMS "
)


@pytest.mark.parametrize(
    "text",
    [
        "x,z,radius,type\n1,2,0.1,7\n",
        "x z r type\ncm cm cm -\n100 200 10 7\n",
        f"{DUMP}id type x z radius\n1 7 1 2 0.1\n",
        f"{DUMP}id type xs zs radius\n1 7 0.25 0.5 0.1\n",
    ],
)
def test_a_particle_file_may_leave_out_the_axis_across_the_plane(tmp_path, text):
    (tmp_path / "bed.txt").write_text(text)
    particles = [{"file": str(tmp_path / "bed.txt")}]
    given = planar(particles=particles)
    assert initial_bodies(given, World()).position == pytest.approx(np.array([[1, 0, 2]]))
    assert given.particles[0].types == ("7",)
    with pytest.raises(InputError, match="x, y and z"):
        initial_bodies(scene(particles=particles), World())
