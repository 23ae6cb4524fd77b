import math
import re

import numpy as np
import pytest
from flow_scenes import box, inlet, only, run_with_books
from scenes import scene, start

import distsim
from distsim.cli.scenes import check
from distsim.errors import InputError

FEED = inlet(rate=10)


@pytest.mark.parametrize(
    ("inlets", "outlets", "message"),
    [
        ([inlet()], [], "no outlet returns here"),
        ([FEED | {"mass_rate": 1}], [], "cannot go with `rate`"),
        ([FEED | {"diameter": None}], [], "Add the diameter"),
        ([FEED | {"diameter": 0.31}], [], "is 0.3 m across"),
        ([FEED | {"rate": "3 kg"}], [], "not a unit of a rate"),
        ([FEED | {"rate": -1}], [], "zero or more"),
        ([FEED | {"material": "graphit"}], [], 'Did you mean "graphite"'),
        ([inlet(count=5)], [], "need a `rate` or `mass_rate`"),
        ([FEED, FEED], [], "already the name"),
        ([], [{}], "Add `below`"),
        ([], [{"below": 0, "region": box((0, 0, 0), (1, 1, 1))}], "cannot go with `below`"),
        ([FEED], [{"below": 0, "return_to": "tops"}], 'Did you mean "top"'),
        ([], [{"below": 0, "max_passes": 2}], "needs `return_to`"),
    ],
)
def test_a_faulty_opening_is_refused_with_its_remedy(inlets, outlets, message):
    with pytest.raises(InputError, match=re.escape(message)):
        scene(inlets=inlets, outlets=outlets)


def test_an_inlets_bodies_must_fit_in_a_period():
    with pytest.raises(InputError, match="would overlap itself"):
        start(scene(inlets=[FEED], domain={"periodic": {"x": [0, 0.05]}}))


def test_a_diameter_without_a_rate_gets_a_warning():
    with pytest.warns(UserWarning, match="makes no new bodies"):
        scene(inlets=[inlet(diameter=0.06)], outlets=[{"below": 0, "return_to": "top"}])


def test_rates_take_units_and_survive_storage():
    made = scene(inlets=[inlet(rate="30 /min")], outlets=[{"below": "-2 cm", "mass_rate": "3.6 t/h"}])
    assert (made.inlets[0].rate, made.outlets[0].mass_rate) == (0.5, pytest.approx(1))
    assert distsim.Scene.from_json(made.to_json()) == made


def test_check_counts_what_the_inlets_will_bring(capsys):
    check("sticky-stream", ["time.end=1.5"])
    check("reactor")
    text = capsys.readouterr().out
    assert "nozzle: 2000 a second, 3,000 of snow, diameter 0.01 m" in text
    assert "at most 200 a second, back to top, 6 passes each, from 1.5 s" in text


def example(name, *overrides):
    return start(distsim.load_scene(name, overrides))


def test_the_hopper_discharges_as_beverloos_law_allows():
    events = run_with_books(example("hopper"))
    rate = events["mass"][events["time"] > 0.7].sum() / (2 - 0.7)
    assert events["time"].min() > 0.5
    assert 0.5 < rate / (0.58 * 2500 * math.sqrt(9.81) * (0.04 - 1.4 * 0.006) ** 2.5) < 0.7


def test_the_reactor_keeps_its_pebbles():
    simulation = example("reactor", "particles.0.count=300", "particles.1.count=100", "time.end=2")
    events = run_with_books(simulation)
    assert len(only(events, "remove")["id"]) == 100
    assert simulation.report.bodies >= 396


def test_the_hourglass_runs_through_its_neck():
    simulation = example("hourglass", "particles.0.count=200", "time.end=4")
    simulation.run()
    position = simulation.frame().position
    assert position[:, 2].max() < 0
    assert np.hypot(*position[:, :2].T).max() < 3.101


@pytest.mark.parametrize(("cohesion", "clings"), [(0.016, True), (0, False)])
def test_only_a_sticky_stream_follows_the_underside_of_the_ball(cohesion, clings):
    simulation = example("sticky-stream", f"materials.snow.cohesion={cohesion}", "time.end=0.4")
    simulation.run()
    offset = simulation.frame().position - (0, 0, 0.25)
    assert ((np.linalg.norm(offset, axis=1) < 0.086) & (offset[:, 2] < -0.04)).any() == clings
