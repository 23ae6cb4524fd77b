"""Every stage keeps to the arrays that it declares."""

import numpy as np
import pytest
from coolant_scenes import COOLED_SCENES
from few_shape_scenes import scramble
from force_scenes import FORCED_SCENES, stir
from hertz_scenes import SOFT_SCENES
from joint_scenes import plough
from rig_scenes import RIGS
from scenes import start

from distsim.backend.cpu import _CpuKernel
from distsim.engine.step import STEP
from distsim.stages.stepping import Integrate

ARRAYS = {
    "bodies": ("position", "orientation", "motion", "acceleration", "envelope", "allowance", "trend"),
    "slots": ("site", "motion", "shift"),
    "rows": ("geometry", "impulse", "previous"),
}
SCENES = FORCED_SCENES | {"joints": plough, "lid": RIGS["hard"]} | SOFT_SCENES
SCENES |= {"cooled": COOLED_SCENES["recirculating"], "few shapes": scramble}


def arrays_of(engine):
    graph = engine.contacts.graph
    owners = {"bodies": engine.bodies, "slots": graph.slots, "rows": graph.rows}
    named = {f"{of}.{name}": getattr(owners[of], name, None) for of in ARRAYS for name in ARRAYS[of]}
    return {name: array for name, array in named.items() if array is not None}


def undeclared(scene, monkeypatch):
    """What any stage changed, or passed to a kernel, without saying so."""
    simulation, passed, found = start(scene), [], set()
    for name in ("__call__", "bind"):
        method = getattr(_CpuKernel, name)
        monkeypatch.setattr(_CpuKernel, name, lambda *call, own=method: passed.extend(call[2:]) or own(*call))

    def watched(stage, run):
        arrays, declared = arrays_of(simulation.engine), {*stage.reads, *stage.writes}
        before = {name: array.tobytes() for name, array in arrays.items()}
        passed.clear()
        run()
        for name, array in arrays.items():
            names = {name, name.partition(".")[0]}
            if array.tobytes() != before[name] and not names & {*stage.writes}:
                found.add(f"{type(stage).__name__} writes {name}")
            elif not names & declared and any(np.may_share_memory(array, other) for other in passed):
                found.add(f"{type(stage).__name__} reads {name}")

    for stage in simulation.engine.stages.values():
        stage.run = lambda stage=stage, run=stage.run: watched(stage, run)
    for _ in range(12):
        stir(simulation)
        simulation.step()
    return found


@pytest.mark.parametrize("name", SCENES)
def test_stages_touch_only_what_they_declare(name, monkeypatch):
    assert undeclared(SCENES[name](), monkeypatch) == set()


def test_a_missing_declaration_is_noticed(monkeypatch):
    monkeypatch.setattr(Integrate, "reads", ("slots.motion",))
    monkeypatch.setattr(Integrate, "writes", ("bodies.motion", "bodies.allowance"))
    expected = {"Integrate reads slots.shift", "Integrate writes bodies.position"}
    assert undeclared(SCENES["every law"](), monkeypatch) == expected


def test_declarations_name_real_arrays():
    known = {*ARRAYS, *(f"{of}.{name}" for of in ARRAYS for name in ARRAYS[of])}
    assert {name for stage in STEP for name in (*stage.reads, *stage.writes)} <= known
