"""A stand-in for the engine whose every value has a formula, so that files can be checked exactly."""

from types import SimpleNamespace

import h5py
import numpy as np

from distsim.fields import BodyTable
from distsim.files.triggers import reached
from distsim.ranks.stopwatch import Stopwatch
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.simulation.recorder import Recorder
from distsim.stages.stage import SavedState

WALL_LOAD = np.array([1.0, 2.0, -30.0, 0.4, 0.5, 0.6])


def drifting_bodies(ids, time):
    ids = np.asarray(ids, np.int64)
    velocity = np.outer(ids + 1, [1.0, -2.0, 0.5])
    return BodyTable(
        id=ids,
        position=np.outer(ids, [0.1, 0.2, 0.3]) + time * velocity,
        radius=0.01 * (ids + 1),
        velocity=velocity,
        angular_velocity=-3 * velocity,
        mass=2.0 * (ids + 1),
        material=(ids % 2).astype(np.int32),
        type=np.zeros(len(ids), np.int32),
        fixed=np.zeros(len(ids), bool),
        passes=(ids % 5).astype(np.int32),
    )


class DriftingSimulation:
    """This rank's bodies drift, a constant load acts on one wall, and every third step is unconverged.

    Step k removes body k.
    """

    def __init__(
        self, folder, ids=range(5), world=None, every=None, step=0.01, overwrite=False, wall="floor", **output
    ):
        self._world = world or World()
        self.scene = Scene(
            time={"end": 1},
            output={"every": every, **output},
            materials={name: {"density": 1000, "friction": 0.3} for name in ("steel", "béton")},
            walls=[
                {"name": wall, "shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1], "material": "steel"}
            ],
        )
        stopwatch = Stopwatch()
        stopwatch.seconds = dict.fromkeys(stopwatch.seconds, 1.0 + self._world.rank) | {"output": 0.0}
        device = SimpleNamespace(name="cpu", threads=1)
        self.model = SimpleNamespace(device=device, stopwatch=stopwatch)
        self.mechanisms = None
        self.time, self.steps, self.contact_sweeps = 0.0, 0, 0
        self._ids, self._step, self._impulses_taken = list(ids), step, 0.0
        self.recorder = Recorder(folder, self.scene, self._world, overwrite)
        self.status, self._events_taken = "unfinished", 0
        try:
            if saved := self.recorder.saved_state():
                vars(self).update(saved.values)
            self.recorder.begin(self)
        except BaseException:  # As Simulation does. From Python 3.12 the error can keep the lock alive.
            self.recorder.release()
            raise

    clock = memory = slides = property(lambda self: self)

    def placed_scene(self):
        return self.scene

    def run(self, until):
        self.advance(until)
        self.recorder.finish(self, changed=False)
        self.recorder.release()

    def advance(self, until):
        while not reached(self.time, until):
            self.recorder.hold()
            self.time += self._step
            self.steps += 1
            self.contact_sweeps += 7 * 20
            self.report = SimpleNamespace(
                step=self.steps,
                time=self.time,
                bodies=5,
                contacts=7,
                iterations=20,
                residual=np.float32(0.25),
                max_overlap=np.float64(1e-6),
                kinetic_energy=1 / 3,
                converged=self.steps % 3 != 0,
            )
            self.recorder.record(self)

    def stage(self, kind):
        """The stages that the recorder reads, all in one."""
        return SimpleNamespace(
            take_events=self._take_events, queues={}, next_id=100, take=self._take_wall_impulses
        )

    def local_bodies(self, copy=True):
        return drifting_bodies(self._ids, self.time)

    def local_contacts(self):
        bodies = self.local_bodies()
        vectors = {"point": bodies.position, "normal": bodies.velocity, "force": bodies.angular_velocity}
        return {"first": bodies.id, "second": -1 - bodies.material, **vectors}

    def _take_wall_impulses(self, keep):
        elapsed = self.time - self._impulses_taken
        if not keep:
            self._impulses_taken = self.time
        return elapsed * WALL_LOAD[None]

    def _take_events(self):
        steps, self._events_taken = np.arange(self._events_taken, self.steps) + 1, self.steps
        bodies = drifting_bodies(steps, 0)
        labels = {"event": np.full(len(steps), "remove"), "name": np.full(len(steps), "=drain")}
        numbers = {"id": steps, "pass": steps % 3, "position": bodies.position, "mass": bodies.mass}
        return {"time": steps * self._step, **labels, **numbers}

    def notes(self):
        return ["A note."]

    def save(self, copy):
        kept = ("time", "steps", "contact_sweeps", "_impulses_taken", "_events_taken")
        return SavedState(
            {name: getattr(self, name) for name in kept}, {"bodies": self.local_bodies().columns()}
        )


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_snapshot_holds(path, ids):
    with h5py.File(path) as file:
        grid, count = file["VTKHDF"], len(ids)
        expected = drifting_bodies(ids, file.attrs["time"])
        np.testing.assert_array_equal(grid["Points"][:], expected.position, strict=True)
        for name in ("id", "radius", "velocity", "angular_velocity", "mass", "material", "type"):
            np.testing.assert_array_equal(grid["PointData"][name][:], getattr(expected, name), strict=True)
        np.testing.assert_array_equal(grid["PointData/pass"][:], expected.passes, strict=True)
        assert grid["NumberOfPoints"][:].tolist() == [count]
        assert grid["Connectivity"][:].tolist() == list(range(count))
        assert grid["Offsets"][:].tolist() == list(range(count + 1))
        assert grid["Types"][:].tolist() == [1] * count
