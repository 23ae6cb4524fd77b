"""A field that the code declares in one line, and switches on during a run."""

import h5py
import numpy as np
from field_scenes import COUNT, assert_pushed, burning, declare_push, set_push, write_bed
from scenes import start

from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.fields import FIELDS, BodyTable, Field


def test_tables_with_different_fields_join_with_defaults():
    heat = Field("heat", default=300.0)
    hot = BodyTable.of({"id": np.array([4]), "heat": np.array([900.0])}, [heat])
    both = BodyTable.join([BodyTable.zeros(2), hot]).take(np.array([2, 0]))
    assert (both.id.tolist(), both[heat].tolist()) == ([4, 0], [900, 300])
    assert both.orientation is None
    assert both[FIELDS["orientation"]].tolist() == [[1, 0, 0, 0]] * 2


def test_an_added_field_recirculates_and_resumes_but_is_not_written(tmp_path, monkeypatch, device):
    push, given = declare_push(monkeypatch), burning(write_bed(tmp_path / "bed.csv"), fields={})
    first = start(given, device, output=tmp_path / "run")
    first.step()
    assert not hasattr(first.engine.bodies, "push")
    set_push(first)
    first.run(until=0.15)
    assert first.engine.stage(InletsAndOutlets).queues
    resumed = start(given, device, output=tmp_path / "run")
    resumed.run()
    table = BodyTable.join(
        [resumed.engine.local_bodies(), *resumed.engine.stage(InletsAndOutlets).queues.values()]
    )
    assert len(table) == COUNT + 2 and table.passes.any()
    assert_pushed(table, push)
    with h5py.File(tmp_path / "run/snapshots/000001.vtkhdf") as file:
        assert "push" not in [*file["VTKHDF/PointData"], *file["queued"]]


def test_a_scene_has_a_conditional_field_only_if_it_uses_it(tmp_path, monkeypatch):
    monkeypatch.setitem(FIELDS, "heat", Field("heat", unit="K", default=300.0, when="has_static_friction"))
    bed = write_bed(tmp_path / "bed.csv")
    assert not hasattr(start(burning(bed)).engine.bodies, "heat")
    start(burning(bed, 0.05, material={"static_friction": 0.5}), output=tmp_path / "run").run()
    with h5py.File(tmp_path / "run/snapshots/000001.vtkhdf") as file:
        assert set(file["VTKHDF/PointData/heat"]) == {300}
