"""Scenes whose bodies carry fields."""

import numpy as np
from flow_scenes import box, inlet
from scenes import lattice, open_box, scene

from distsim.fields import FIELDS, Field

FIELD_KEYS = {"burnup": -1.0, "trend": 7.0}  # The second is also the name of an array of the engine.
COUNT = 18


def burnup_of(ids):
    """The file's bodies have a value of their own, and the inlet's new ones the starting value."""
    return np.where(ids < COUNT, 0.1 * ids + 1 / 3, FIELD_KEYS["burnup"])


def write_bed(path):
    position = [body["position"] for body in lattice((3, 3, 2))]
    rows = np.column_stack([position, np.full(COUNT, 0.03), burnup_of(np.arange(COUNT))])
    np.savetxt(path, rows, "%.17g", ",", header="x,y,z,radius,burnup", comments="")
    return path


def burning(file, end=0.3, **keys):
    """A bed that drains into a narrow inlet, where some bodies queue. Another inlet adds two new ones."""
    top = inlet(box((0, 0, 0.3), (0.065, 0.065, 0.365)), velocity=[0, 0, -1])
    fresh = inlet(box((0.13, 0.13, 0.3), (0.2, 0.2, 0.5)), name="fresh", rate=50, count=2)
    drain = {"name": "drain", "below": 0.04, "rate": 40, "return_to": "top"}
    keys = {"fields": FIELD_KEYS, "inlets": [top, fresh], "outlets": [drain]} | keys
    return scene([], open_box(0.2), end, 0.005, particles=[{"file": str(file)}], **keys)


def declare_push(monkeypatch):
    """A field as a force law would declare it: switched on in mid-run, seen on ghosts, never written."""
    push = Field("push", shape=(3,), unit="N", default=(0, 0, 5), ghosted=True, written="never", when=False)
    monkeypatch.setitem(FIELDS, "push", push)
    return push


def set_push(simulation):
    """Each body's becomes (its id, 0, 5)."""
    bodies = simulation.engine.bodies
    bodies.add_field("push")[:, 0] = bodies.id


def assert_pushed(table, push):
    """Bodies that entered after `set_push` have the default."""
    expected = [[id if id < COUNT else 0, 0, 5] for id in table.id.tolist()]
    assert table[push].tolist() == expected
