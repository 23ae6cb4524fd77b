"""Buoyancy and drag, against Schiller and Naumann, Ergun and Archimedes."""

import json

import numpy as np
import pytest
from fluid_scenes import column, lone, plane
from in_process import command_runner
from scenes import GRAVITY, mean_wall_loads, start
from scipy.optimize import brentq

from distsim import Scene, open_run
from distsim.analysis import porosity, pressure_drop
from distsim.scene.changing import changed_scene
from validation.coolant import AIR, SALT, WATER, ergun, terminal_speed

PEBBLE, RISING = 0.04, SALT | {"velocity": [0, 0, 0.13137]}


@pytest.mark.parametrize("contact", ["hard", "hertz"])
@pytest.mark.parametrize(
    ("fluid", "diameter", "density"),
    [(WATER, 1e-3, 2500), (WATER, 2e-5, 2500), (AIR, 5e-5, 2500), (SALT, PEBBLE, 1745)],
)
def test_a_lone_sphere_reaches_its_terminal_velocity(device, fluid, diameter, density, contact):
    speed, pull = terminal_speed(fluid, diameter, density), GRAVITY * (1 - fluid["density"] / density)
    simulation = start(lone(fluid, diameter, density, max(6 * speed / abs(pull), 0.01), contact), device)
    simulation.run()
    assert simulation.frame().velocity[0] == pytest.approx([0, 0, -np.sign(pull) * speed], rel=0.01)


def test_fine_grains_take_no_shorter_steps_than_without_a_fluid(device):
    wet, dry = (
        start(lone(fluid, 1e-5, 2500, 0.005), device) for fluid in (WATER | {"velocity": [1e-3, 0, 0]}, None)
    )
    for simulation in (wet, dry):
        simulation.run()
    assert wet.steps <= dry.steps
    assert wet.frame().velocity[0, 0] == pytest.approx(1e-3, rel=1e-3)


@pytest.fixture(scope="module")
def beds(tmp_path_factory):
    """Poured dry: one between periodic sides, and one in a tube."""
    folders = {tube: tmp_path_factory.mktemp("bed") for tube in (False, True)}
    for tube, folder in folders.items():
        start(
            column(PEBBLE, 2500, 1500, 9, tube=tube, time={"end": 3, "stop": "settled"}), output=folder
        ).run()
    return folders


def held(beds, tube, fluid, diameter=PEBBLE, **keys):
    return column(diameter, 2500, 1500, 9, fluid, tube, particles=[{"file": beds[tube]}], **keys)


@pytest.mark.parametrize(("tube", "viscosity"), [(False, 0.0075), (True, 0.0075), (False, 7.5)])
def test_the_force_on_a_fixed_bed_is_erguns(device, beds, tube, viscosity):
    fluid = SALT | {"viscosity": viscosity, "velocity": [0, 0, -0.13137]}
    scene = held(beds, tube, fluid)
    frame = start(scene, device).frame()
    fixed = [{"file": beds[tube], "fixed_at": frame.position.tolist()}]
    simulation = start(Scene(**dict(scene) | {"particles": fixed}), device)
    simulation.step()
    voids = porosity(frame).porosity
    length_times_area = frame.volume.sum() / (1 - voids)
    expected = ergun(fluid, 0.13137, PEBBLE, voids) * length_times_area
    assert simulation.frame().fields["drag"].sum() == pytest.approx(expected, rel=0.02)


def test_the_floor_carries_the_push_however_stiff_the_drag(device, beds):
    fluid = SALT | {"viscosity": 7.5, "velocity": [0, 0, -0.004]}  # The drag's time is a tenth of a step.
    simulation = start(held(beds, False, fluid), device)
    simulation.run(until=0.3)
    load, frame = -mean_wall_loads(simulation, 0.05)[0, 2], simulation.frame()
    voids, solid = porosity(frame).porosity, frame.volume.sum()
    push = ergun(fluid, 0.004, PEBBLE, voids) * solid / (1 - voids)
    assert load - solid * GRAVITY * (2500 - fluid["density"]) == pytest.approx(push, rel=0.02)


@pytest.mark.parametrize(("share", "lifts"), [(0.9, False), (1.1, True)])
def test_a_bed_lifts_at_the_minimum_fluidisation_velocity(device, beds, share, lifts):
    before = start(held(beds, False, None), device).frame()
    voids = porosity(before).porosity
    least = brentq(lambda speed: ergun(WATER, speed, PEBBLE, voids) - (1 - voids) * 1500 * GRAVITY, 1e-6, 10)
    scene = held(beds, False, WATER | {"velocity": [0, 0, share * least]})
    assert scene.net_gravity[2] < 0  # Its floor is still below it.
    simulation = start(scene, device)
    simulation.run(until=0.5)
    rise = np.mean(simulation.frame().position[:, 2] - before.position[:, 2]) / PEBBLE
    assert rise > 0.1 if lifts else abs(rise) < 0.01


def test_pebbles_that_float_settle_under_the_lid_and_leave_from_the_top(device):
    scene = column(PEBBLE, 1745, 200, 5, RISING, time={"end": 6, "stop": "settled"})
    simulation = start(scene, device)
    simulation.run()
    frame, lid = simulation.frame(), scene.walls[1].point[2]
    assert simulation.status == "settled"
    assert porosity(frame).level == pytest.approx(lid - frame.volume.sum() / (0.58 * 0.2**2), abs=PEBBLE / 2)
    everywhere = {"shape": "box", "min": [-1, -1, -1], "max": [1, 1, 2]}
    keys = {"particles": [frame], "outlets": [{"region": everywhere, "rate": 100}], "time": {"end": 0.05}}
    simulation = start(Scene(**dict(scene) | keys), device)
    simulation.run()
    left = frame.position[~np.isin(frame.id, simulation.frame().id), 2]
    assert len(left) == pytest.approx(100 * simulation.time, abs=1)
    assert left == pytest.approx(lid - PEBBLE / 2, abs=0.002)


def test_silt_that_still_sinks_has_not_settled(device):
    scene = column(2e-5, 2500, 100, 4, WATER, time={"end": 0.05, "stop": "settled"})
    simulation = start(scene, device)
    simulation.run()
    assert simulation.status == "finished"
    assert -simulation.frame().velocity[:, 2].mean() < 0.6 * terminal_speed(
        WATER, 2e-5, 2500
    )  # It is hindered.


def test_a_mass_flow_quickens_where_the_vessel_narrows(device):
    cone = {"shape": "cone", "base": [0, 0, 0], "radius": [0.2, 0.1], "height": 1}
    shroud = {"shape": "cylinder", "base": [0, 0, -1], "radius": 0.2, "height": 2}
    rod = shroud | {"radius": 0.02}
    tracer = {"radius": 1e-4, "position": [0.05, 0, 0.3]}
    fluid = WATER | {"mass_flow": 10, "direction": [0, 0, 1]}
    scene = Scene(
        **dict(lone(None, 1, 1000, 0.02)) | {"bodies": [tracer], "walls": [cone, shroud, rod], "fluid": fluid}
    )
    places, areas = np.transpose(scene.fluid.sections)
    for height, radius in ((-0.5, 0.2), (0.3, 0.17), (0.9, 0.11)):
        assert np.interp(height, places, areas) == pytest.approx(np.pi * (radius**2 - 0.02**2), rel=0.002)
    simulation = start(scene, device)
    simulation.run()
    frame = simulation.frame()
    area = np.pi * ((0.2 - 0.1 * frame.position[0, 2]) ** 2 - 0.02**2)
    assert frame.velocity[0, 2] == pytest.approx(10 / 1000 / area, rel=0.005)


def write_grid(path, rows=slice(None)):
    points = np.stack(np.meshgrid([-1, 0.2, 1], [-1, 1], [-1, -0.5, 0.1, 1], indexing="ij"), -1).reshape(
        -1, 3
    )
    velocity = np.column_stack([0.02 + 0.01 * points[:, 2], 0.05 * points[:, 0], 0 * points[:, 0]])
    table = np.random.default_rng(1).permutation(np.hstack([points, velocity]))[rows]
    np.savetxt(path, table, delimiter=",", header="x,y,z,vx,vy,vz", comments="")
    return path


def test_a_tracer_follows_a_gridded_flow(device, tmp_path):
    fluid = WATER | {"file": write_grid(tmp_path / "flow.csv")}
    tracer = {"radius": 1e-4, "position": [0.5, 0.3, -0.2]}
    simulation = start(Scene(**dict(lone(fluid, 1, 1000, 0.05)) | {"bodies": [tracer]}), device)
    simulation.run()
    frame = simulation.frame()
    assert frame.velocity[0] == pytest.approx([0.018, 0.05 * frame.position[0, 0], 0], abs=1e-5)


def test_a_change_of_the_flow_acts_at_once(device):
    simulation = start(lone(WATER | {"velocity": [0, 0, 0.01]}, 1e-4, 1000, 0.04), device)
    simulation.run(until=0.02)
    simulation.change({"fluid.velocity": [0.02, 0, 0]})
    simulation.run()
    assert simulation.frame().velocity[0] == pytest.approx([0.02, 0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"velocity": [0, 0, 1], "mass_flow": 1, "direction": [0, 0, 1]}, "fluid.mass_flow: cannot go with"),
        ({"mass_flow": 1}, "needs `direction`"),
        ({"mass_flow": 1, "direction": [1, 0, 1]}, "must lie along x, y or z"),
        ({"mass_flow": 1, "direction": [0, 0, 1]}, "close a section"),
        ({"file": "gaps.csv"}, "gaps.csv: its 23 points do not fill a rectangular grid"),
        ({"viscosity": "1 m"}, "not a unit of a dynamic viscosity"),
    ],
)
def test_a_flow_that_makes_no_sense_is_refused(keys, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_grid("gaps.csv", slice(1, None))
    with pytest.raises(ValueError, match=message):
        lone(WATER | keys, 1e-3, 2500, 1, walls=[plane("floor", -1)])


def test_the_pressure_drop_of_a_lattice_in_a_file(capsys, tmp_path):
    centres = (np.indices((6, 6, 10)).reshape(3, -1).T + 0.5) * PEBBLE
    np.savetxt(tmp_path / "bed.csv", centres, delimiter=",", header="x,y,z", comments="")
    bed = f"analyze pressure-drop {tmp_path}/bed.csv --diameter 0.04 --periodic x=0:0.24,y=0:0.24,z=0:0.4"
    assert "Give --density" in command_runner(capsys)(bed, status=2).err
    printed = command_runner(capsys)(f"{bed} --density 1973.8 --viscosity '7.5 mPa s' --mass-flow 15 --json")
    answer, speed, voids = json.loads(printed.out), 15 / 1973.8 / 0.24**2, 1 - np.pi / 6
    assert answer["gradient"] == pytest.approx(ergun(SALT, speed, PEBBLE, voids))
    assert answer["pressure_drop"] == pytest.approx(0.4 * answer["gradient"])
    reynolds = 1973.8 * speed * PEBBLE / (0.0075 * (1 - voids))
    assert answer["kta"]["gradient"] / answer["gradient"] == pytest.approx(
        (160 / reynolds + 3 / reynolds**0.1) / (150 / reynolds + 1.75)
    )
    assert "KTA 3102.3 holds for a porosity from 0.36 to 0.42" in printed.err


@pytest.mark.filterwarnings("ignore:KTA")
def test_more_flows_along_the_wall_where_the_bed_is_looser(device, beds):
    result = pressure_drop(start(held(beds, True, SALT | {"velocity": [0, 0, -0.1]}), device).frame())
    assert result.zone_share.sum() == pytest.approx(1)
    assert ergun(SALT, result.zone_velocity, PEBBLE, result.zone_porosity) == pytest.approx(
        result.bypass_gradient
    )
    assert result.zone_velocity[0] > 0.1 > result.zone_velocity[-1]
    assert result.bypass == pytest.approx(result.zone_share[0] - (1 - 3.5**2 / 4.5**2))


def test_a_body_falls_freely_once_the_fluid_is_gone(device):
    simulation = start(lone(WATER, 1e-4, 2500, 1), device)
    simulation.run(until=0.01)
    with pytest.raises(ValueError, match="porosity on body 0 must be above zero"):
        simulation.set([0], porosity=0)
    simulation.change({"fluid": None})
    before = simulation.frame()
    simulation.set_forces([0], [before.mass[0], 0, 0])
    simulation.run(until=0.02)
    assert simulation.frame().velocity[0, 0] == pytest.approx(simulation.time - before.time, rel=1e-4)


def test_the_flow_carries_up_a_bed_from_a_file_as_it_does_a_fill(beds):
    rising = WATER | {"velocity": [0, 0, 3]}
    fill = column(PEBBLE, 2500, 1500, 9, rising)
    assert fill.net_gravity[2] > 0
    for source in ({"file": beds[False]}, open_run(beds[False])[-1]):
        assert column(PEBBLE, 2500, 1500, 9, rising, particles=[source]).net_gravity == fill.net_gravity


def test_most_of_the_listed_bodies_say_which_way_is_down():
    bodies = [{"radius": 0.02, "position": [k, 0, 0], "mass": 0.01 if k else 1} for k in range(3)]
    assert Scene(**dict(lone(WATER, 1, 1000, 1)) | {"bodies": bodies}).net_gravity[2] > 0


def test_a_change_keeps_given_sections_and_follows_the_walls():
    flow = WATER | {"mass_flow": 10, "direction": [0, 0, 1]}
    given = changed_scene(column(0.04, 2500, 9, 5, flow | {"sections": [[0, 2]]}), {"fluid.mass_flow": 20}, 0)
    assert given.fluid.mean_velocity[2] == pytest.approx(20 / 1000 / 2)
    wider = changed_scene(column(0.04, 2500, 50, 5, flow, tube=True), {"walls.2.radius": 0.3}, 0)
    assert wider.fluid.mean_velocity[2] == pytest.approx(10 / 1000 / (np.pi * 0.3**2), rel=1e-4)


def test_a_bed_from_a_file_says_which_section_the_flow_takes(beds):
    scene = held(beds, True, SALT | {"mass_flow": 10, "direction": [0, 0, 1]})
    shell = {"shape": "cylinder", "base": [0, 0, 0], "radius": 1, "height": 1}
    within = Scene(**dict(scene) | {"walls": [*scene.walls, shell]})
    assert within.fluid.mean_velocity[2] == pytest.approx(10 / SALT["density"] / (np.pi * 0.18**2), rel=1e-4)


def test_a_fine_body_on_a_joint_sinks_as_a_free_one(device):
    bodies = [{"name": "grain", "radius": 2e-5, "position": [0, 0, 0]}]
    joints = [{"type": "prismatic", "bodies": ["grain", "ground"], "axis": [0, 0.6, 0.8]}]
    scene = Scene(**dict(lone(WATER, 4e-5, 2500, 0.02)) | {"bodies": bodies, "joints": joints})
    simulation = start(scene, device)
    simulation.run()
    speed = 0.8 * terminal_speed(WATER, 4e-5, 2500)  # Its drag is all but linear.
    assert simulation.frame().velocity[0] == pytest.approx(
        [0, -0.6 * speed, -0.8 * speed], rel=0.01, abs=1e-12
    )
