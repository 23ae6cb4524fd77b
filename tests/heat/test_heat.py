"""Conduction, radiation and convection, against closed forms and Zehner, Bauer and Schlünder."""

import json

import numpy as np
import pytest
from coolant_scenes import SOLID, recirculating
from fluid_scenes import column, plane
from heat_scenes import CAPACITY, GRAPHITE, MASS, RADIUS, afloat, contact_conductance, stack
from in_process import command_runner, read_rows
from scenes import start
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from distsim import Scene, open_run
from distsim.analysis import heat_balance, porosity, wall_loads
from distsim.analysis.pictures.view import shown_up
from distsim.errors import DivergenceError
from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.heat.stage import TransferHeat
from validation.coolant import SALT
from validation.heat import SIGMA, helium, zehner_bauer_schlunder

WEIGHT, AREA = MASS * 9.81, 4 * np.pi * RADIUS**2
FOR_EVER = {"frozen": [0, np.inf]}


def temperatures(scene, device, until=None):
    simulation = start(scene, device)
    simulation.run(until=until)
    return simulation.frame().fields["temperature"]


def ball(x, temperature, radius=RADIUS, **keys):
    return {"radius": radius, "position": [x, 0, 0], "temperature": temperature, **keys}


@pytest.mark.parametrize("contact", ["hard", "hertz"])
def test_a_chain_on_a_hot_floor(device, contact):
    first = np.array([300, 500, 350, 450.0])
    links = [
        2 * contact_conductance(4 * WEIGHT, RADIUS),
        *(contact_conductance(k * WEIGHT) for k in (3, 2, 1)),
    ]
    matrix = np.diag(links[1:], 1) + np.diag(links[1:], -1) - np.diag(np.add(links, [*links[1:], 0]))
    for end in (5e3, 1e5):
        expected = 600 + expm(matrix * end / CAPACITY) @ (first - 600)
        found = temperatures(stack(first, end, floor=600, solver={"contact": contact}), device)
        assert found - 600 == pytest.approx(expected - 600, rel=0.01)


def test_two_spheres_that_are_free_to_move(device):
    quick = GRAPHITE | {"heat_capacity": 0.05}
    decay = 2 * contact_conductance(WEIGHT) / (0.05 * MASS)
    low, high = temperatures(stack([400, 300], 1, frozen=None, material=quick), device)
    assert low - high == pytest.approx(100 * np.exp(-decay), rel=0.01)
    assert low + high == pytest.approx(700, abs=1e-10)


def test_heat_that_is_faster_than_a_step_stays_within_its_range(device):
    simulation = start(
        stack([400, 300, 300], 1, frozen=None, material=GRAPHITE | {"heat_capacity": 1e-5}), device
    )
    for _ in range(5):
        simulation.step()
        found = simulation.frame().fields["temperature"]
        assert 300 <= found.min() <= found.max() <= 400
    assert found == pytest.approx(1000 / 3, abs=0.01)


def view_factor(first, second, distance):
    """Of the second sphere from the first, by Lambert's rays."""
    random = np.random.default_rng(1)
    normal, spread = (v / np.linalg.norm(v, axis=1)[:, None] for v in random.normal(size=(2, 2_000_000, 3)))
    ray = (normal + spread) / np.linalg.norm(normal + spread, axis=1)[:, None]
    towards = [distance, 0, 0] - first * normal
    along = (towards * ray).sum(axis=1)
    return np.mean((along > 0) & ((towards**2).sum(axis=1) - along**2 < second**2))


@pytest.mark.parametrize(("second", "gap"), [(1, 0), (1, 0.5), (2.5, 0), (2, 4)])
def test_two_spheres_radiate_to_each_other(device, second, gap):
    distance = (1 + second + gap) * RADIUS
    resistance = (0.25 + 0.25 / second**2 + 1 / view_factor(RADIUS, second * RADIUS, distance)) / AREA
    simulation = start(afloat([ball(0, 1100), ball(distance, 1000, second * RADIUS)], 0.01), device)
    simulation.run()
    flow = SIGMA * (1100**4 - 1000**4) / resistance
    assert simulation.frame().fields["conducted"] == pytest.approx([-flow, flow], rel=0.01)


def test_a_body_in_between_casts_a_shadow(device):
    simulation = start(afloat([ball(0, 2000), ball(0.07, 300), ball(0.14, 300)], 0.005), device)
    simulation.run()
    _, near, far = simulation.frame().fields["conducted"]
    assert near > 100
    assert abs(far) < 1e-3


def test_a_sphere_in_a_furnace(device):
    furnace = {"shape": "box", "min": [-0.3] * 3, "max": [0.3] * 3, "temperature": 1200}
    course = solve_ivp(
        lambda _, t: 0.8 * AREA * SIGMA * (1200**4 - t**4) / CAPACITY, (0, 300), [300.0], rtol=1e-8
    )
    found = temperatures(afloat([ball(0, 300)], 300, walls=[furnace]), device)
    assert found[0] - 300 == pytest.approx(course.y[0, -1] - 300, rel=0.01)


def test_a_gas_conducts_across_the_gap_of_touching_twins(device):
    """A solid so good that only the gas resists."""
    gas = {"density": 1.2, "viscosity": 1.85e-5, "conductivity": 0.027, "jump_distance": 0.366e-6}
    keys = {"materials": {"steel": GRAPHITE | {"conductivity": 4000}}, "fluid": gas}
    bodies = [ball(0, 301, 0.0032), ball(0.0064, 300, 0.0032)]
    simulation = start(Scene(gravity=[0, 0, 0], time={"end": 0.01}, bodies=bodies, **keys), device)
    simulation.run()
    span = 0.0064 + 0.366e-6
    assert simulation.frame().fields["conducted"][1] == pytest.approx(
        np.pi * 0.027 / 2 * (span * np.log(span / 0.366e-6) - 0.0064), rel=0.01
    )


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    folder, material = tmp_path_factory.mktemp("bed"), {"density": 1750, "friction": 0.1}
    scene = column(
        2 * RADIUS, 1750, 800, 8, materials={"grain": material}, time={"end": 4, "stop": "settled"}
    )
    start(scene, output=folder).run()
    return folder


def heated(bed, fluid, end, temperature, floor=None, power=0, **keys):
    particles = [{"file": bed, "temperature": temperature, "power": power}]
    materials = {"grain": GRAPHITE | {"friction": 0.1, "emissivity": 0.8}}
    scene = column(2 * RADIUS, 1750, 800, 8, None, particles=[{"file": bed}])
    keys |= {"walls": [plane("floor", 0) | {"temperature": floor}], "heat": FOR_EVER, "time": {"end": end}}
    return Scene(**dict(scene) | keys | {"particles": particles, "materials": materials, "fluid": fluid})


@pytest.mark.parametrize("temperature", [300, 800, 1300])
def test_graphite_in_helium(device, bed, temperature, tmp_path):
    gas = helium(temperature)
    start(heated(bed, gas, 1e4, temperature, floor=temperature + 10), device, output=tmp_path).run()
    run = open_run(tmp_path)
    result = heat_balance(run)
    expected = zehner_bauer_schlunder(30, gas["conductivity"], porosity(run[-1]).porosity, temperature, 0.8)
    assert result.along == "z"
    assert result.effective_conductivity == pytest.approx(expected, rel=0.15)
    assert result.wall_heat[0] == pytest.approx(
        800 * CAPACITY * (result.mean_temperature - temperature), rel=1e-10
    )
    assert wall_loads(run).force[0, 2] == pytest.approx(
        -800 * (WEIGHT - 9.81 * gas["density"] * MASS / 1750), rel=0.01
    )


def test_the_coolant_carries_off_the_power_and_warms_on_its_way(device, bed, tmp_path, capsys):
    gas = helium(800) | {"mass_flow": 0.3, "direction": [0, 0, -1], "heat_capacity": 5195, "temperature": 600}
    start(heated(bed, gas, 3000, 600, power=500), device, output=tmp_path).run()
    answer = json.loads(command_runner(capsys)(f"analyze heat {tmp_path} --json").out)
    rise = 800 * 500 / (0.3 * 5195)
    assert answer["outlet_temperature"] == pytest.approx(600 + rise, abs=0.01)
    stored = 800 * CAPACITY * (answer["mean_temperature"] - 600)
    assert 800 * 500 * answer["time"] + answer["fluid"]["heat"] == pytest.approx(stored, rel=1e-9)

    command_runner(capsys)(f"report {tmp_path} -o {tmp_path}.html")
    page = tmp_path.with_suffix(".html").read_text("utf-8")
    assert f"The fluid leaves at {600 + rise:.5g} K" in page and "<h2>Pressure" in page

    frame = open_run(tmp_path)[-1]
    voids, reynolds = porosity(frame).porosity, 0.3 / 0.48**2 * 0.06 / gas["viscosity"]
    prandtl = gas["viscosity"] * 5195 / gas["conductivity"]
    nusselt = (
        1.27 * prandtl ** (1 / 3) * reynolds**0.36 / voids**1.18
        + 0.033 * prandtl**0.5 * reynolds**0.86 / voids**1.07
    )
    film = 500 / (AREA * nusselt * gas["conductivity"] / 0.06)
    downstream = frame.fields["temperature"][np.argsort(-frame.position[:, 2])]
    for half, passed in ((downstream[100:400], 250 / 800), (downstream[400:700], 550 / 800)):
        assert half.mean() - 600 - passed * rise == pytest.approx(film, rel=0.05)


def test_power_set_from_python_acts_at_once(device):
    simulation = start(afloat([ball(0, 300, power=10)], 200), device)
    simulation.run(until=50)
    simulation.set([0], power=30)
    simulation.run()
    assert simulation.frame().fields["temperature"][0] == pytest.approx(
        300 + (10 * 50 + 30 * 150) / CAPACITY, abs=1e-9
    )


def test_bodies_keep_their_temperatures_in_a_new_run(device, tmp_path):
    first = start(stack([400, 300], 100), device, output=tmp_path)
    first.run()
    for source in ({"file": tmp_path}, first.frame()):
        scene = Scene(**dict(first.scene) | {"bodies": [], "particles": [source]})
        assert (
            start(scene, device).frame().fields["temperature"] == first.frame().fields["temperature"]
        ).all()


@pytest.mark.parametrize(
    ("text", "kelvins"), [("20 degC", 293.15), ("-40 °F", 233.15), ("300 K", 300), (5, 5)]
)
def test_scales_of_temperature(text, kelvins):
    assert stack([text], 1).bodies[0].temperature == pytest.approx(kelvins)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"material": GRAPHITE | {"heat_capacity": None}}, "materials.graphite.heat_capacity: missing"),
        ({"material": GRAPHITE | {"youngs_modulus": None}}, "materials.graphite.youngs_modulus: missing"),
        ({"material": GRAPHITE | {"conductivity": None}}, r"Add `conductivity` to \[materials.graphite\]"),
        ({"fluid": helium(300) | {"velocity": [0, 0, 1]}}, "fluid.heat_capacity: missing"),
        ({"fields": {"power": 1}}, "fields.power: this scene's bodies have that field already"),
        ({"floor": "-300 degC"}, "must be above zero"),
    ],
)
def test_what_heat_lacks_is_named(keys, message):
    with pytest.raises(ValueError, match=message):
        stack([300], 1, **keys)


def test_a_wall_must_not_move_while_the_bodies_are_frozen():
    with pytest.raises(ValueError, match=r"walls\.floor\.moving: overlaps heat\.frozen"):
        afloat([ball(0, 300)], 1, walls=[plane("floor", -1) | {"velocity": [0, 0, 1]}])


def test_a_files_celsius_is_not_taken_for_kelvins(tmp_path):
    (tmp_path / "bed.csv").write_text("x,y,z,radius,Temperature (°C)\n0,0,0,0.03,20\n", "utf-8")
    with pytest.raises(ValueError, match="would be read as kelvins"):
        start(afloat([], 1, particles=[{"file": tmp_path / "bed.csv"}]))


def test_arrays_and_frames_bring_temperatures_and_powers(device):
    bodies = {
        "position": [[0, 0, 0], [1, 0, 0]],
        "radius": RADIUS,
        "temperature": [400, 500],
        "power": "2 kW",
    }
    keys = {"gravity": [0, 0, 0], "time": {"end": 1}, "materials": {"graphite": GRAPHITE}}
    frame = start(Scene(**keys, particles=[bodies]), device).frame()
    assert frame.fields["temperature"].tolist() == [400, 500]
    again = start(Scene(**keys, particles=[{"frame": frame, "temperature": 600}]), device).frame()
    assert again.fields["temperature"].tolist() == [600, 600]
    assert again.fields["power"].tolist() == [2000, 2000]


def test_a_floating_bed_is_packed_cold_and_dry(device):
    scene = column(2 * RADIUS, 1750, 500, 6, SALT, materials={"grain": GRAPHITE | {"wear": 1e-9}})
    fill = {"count": 500, "diameter": 2 * RADIUS, "region": scene.particles[0].region, "pack_to": 0.6}
    frame = start(Scene(**dict(scene) | {"particles": [fill | {"temperature": 900}]}), device).frame()
    assert porosity(frame).packing == pytest.approx(0.6, abs=0.002)
    assert frame.position[:, 2].max() + RADIUS == pytest.approx(scene.walls[1].point[2], abs=1e-3)
    assert (frame.fields["temperature"] == 900).all()
    assert not frame.fields["wear"].any()
    assert shown_up(frame).tolist() == [0, 0, 1]


@pytest.mark.parametrize("fate", ["return", "retire"])
def test_no_heat_is_lost_with_the_bodies_that_leave(device, fate):
    scene, left = Scene(**dict(recirculating()) | {"heat": {}}), []
    fill = scene.particles[0].model_copy(update={"power": 0.0})
    simulation = start(Scene(**dict(scene) | {"particles": [fill]}), device)

    def joules(frame):
        return SOLID["heat_capacity"] * frame.mass @ frame.fields["temperature"]

    simulation.on_discharge(lambda _, taken: left.append(joules(taken)) or fate)
    before = joules(simulation.frame())
    simulation.run()
    given = sum(heat for _, heat in simulation.engine.stage(TransferHeat).inflows())
    assert len(left) > 5 and not simulation.engine.stage(InletsAndOutlets).queues
    assert joules(simulation.frame()) + sum(left) * (fate == "retire") == pytest.approx(
        before + given, rel=1e-13
    )


def test_a_distant_stray_leaves_the_coolant_its_layers(device, bed):
    gas = helium(800) | {"mass_flow": 0.3, "direction": [0, 0, -1], "heat_capacity": 5195, "temperature": 600}
    stray = {"radius": RADIUS, "position": [0, 0, 5000], "temperature": 600}
    alone, beside = (
        temperatures(heated(bed, gas, 1000, 600, power=500, bodies=bodies), device)
        for bodies in ([], [stray])
    )
    assert np.ptp(alone) > 200
    assert beside[:800] == pytest.approx(alone, abs=15)


def test_bodies_clear_of_the_bed_do_not_spoil_its_conductivity(device, bed, tmp_path):
    gas, top = helium(800), open_run(bed)[-1].position[:, 2].max()
    stream = [
        {"radius": RADIUS, "position": [0, 0, top + 0.115 * k], "temperature": 800 + k % 2}
        for k in range(1, 9)
    ]
    start(heated(bed, gas, 1e4, 800, floor=810, bodies=stream), device, output=tmp_path).run()
    result = heat_balance(open_run(tmp_path), along="z")
    assert np.isnan(result.temperature).any()
    expected = zehner_bauer_schlunder(30, gas["conductivity"], porosity(open_run(bed)[-1]).porosity, 800, 0.8)
    assert result.effective_conductivity == pytest.approx(expected, rel=0.15)


def test_a_wall_that_is_no_longer_heated_keeps_its_account(device, tmp_path):
    simulation = start(stack([300], 200, floor=600), device, output=tmp_path)
    simulation.run(until=100)
    simulation.change({"walls.floor.temperature": None})
    simulation.run()
    result = heat_balance(open_run(tmp_path))
    assert result.wall_flow == [0]
    assert result.wall_heat == pytest.approx([CAPACITY * (result.mean_temperature - 300)])


def hung(**motor):
    joint = {
        "name": "pin",
        "type": "revolute",
        "bodies": ["bob", "ground"],
        "anchor": [0, 0, 1],
        "axis": [0, 1, 0],
    }
    keys = {"time": {"end": 100}, "heat": {"frozen": [0.1, 99.9]}, "output": {"every": 50}}
    bob = ball(0, 300, name="bob")
    return Scene(materials={"graphite": GRAPHITE}, bodies=[bob], joints=[joint | motor], **keys)


def test_joints_bear_their_loads_through_a_frozen_spell(device, tmp_path):
    start(hung(), device, output=tmp_path).run()
    assert [float(row["fz"]) for row in read_rows(tmp_path / "joints.csv")[1:]] == pytest.approx([WEIGHT] * 2)
    with pytest.raises(ValueError, match=r"joints\.pin\.motor: changes within heat\.frozen"):
        hung(motor={"position": [[0, 0], [5, 1]]})


@pytest.mark.parametrize("active", [[0, 1], [2, 3]])
def test_a_wall_heats_only_while_it_is_there(device, active):
    furnace = {"shape": "box", "min": [-0.3] * 3, "max": [0.3] * 3, "temperature": 1200, "active": active}
    scene = Scene(**dict(afloat([ball(0, 300)], 3)) | {"heat": {}, "walls": [furnace]})
    rise = 0.8 * AREA * SIGMA * (1200**4 - 300**4) / CAPACITY
    assert temperatures(scene, device) - 300 == pytest.approx([rise], rel=0.02)


def test_the_first_bodies_of_an_inlet_warm_at_once(device):
    box = {"shape": "box", "min": [-0.3] * 3, "max": [0.3] * 3}
    inlet = {"region": box, "diameter": 2 * RADIUS, "rate": 10, "count": 1, "temperature": 300}
    keys = {"heat": {}, "walls": [box | {"temperature": 1200}], "inlets": [inlet], "bodies": []}
    simulation = start(Scene(**dict(afloat([ball(0, 300)], 1)) | keys), device)
    simulation.run()
    inside = 1 - simulation.take_events()["time"][0]
    rise = 0.8 * AREA * SIGMA * (1200**4 - 300**4) / CAPACITY * inside
    assert simulation.frame().fields["temperature"] - 300 == pytest.approx([rise], rel=0.02)


def test_a_body_cannot_take_a_material_that_has_no_heat_capacity(device):
    materials = {"graphite": GRAPHITE, "steel": GRAPHITE | {"heat_capacity": None}}
    keys = {"materials": materials, "walls": [plane("floor", 0) | {"material": "steel"}]}
    simulation = start(Scene(**dict(stack([300], 1)) | keys), device)
    with pytest.raises(ValueError, match=r"materials\.steel\.heat_capacity: missing"):
        simulation.set([0], material="steel")
    simulation.run()
    assert simulation.frame().fields["temperature"] == [300]


def test_a_sink_stops_the_run_before_a_body_is_below_zero_kelvin():
    body = {"radius": RADIUS, "position": [0, 0, 0], "temperature": 300, "power": -30 * CAPACITY}
    simulation = start(afloat([body], 20))
    with pytest.raises(DivergenceError, match="negative `power` would take a body below 0 K at 10"):
        simulation.run()
    assert 0 <= simulation.frame().fields["temperature"][0] < 1


def test_a_files_temperature_must_not_be_negative(tmp_path):
    (tmp_path / "bed.csv").write_text("x,y,z,radius,temperature\n0,0,0,0.03,-5\n")
    with pytest.raises(ValueError, match="a body starts at -5 K"):
        start(afloat([], 1, particles=[{"file": tmp_path / "bed.csv"}])).run()
