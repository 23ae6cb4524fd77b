"""A scene in motion: the engine on this rank's device, and its output."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from distsim.backend.select import open_device
from distsim.engine.engine import Engine, State, StepReport
from distsim.engine.starting import start_engine
from distsim.errors import CrushError
from distsim.feed.memory import MemoryLimits
from distsim.fields import BodyTable, Columns, joined
from distsim.files.handover import next_ids
from distsim.files.triggers import reached
from distsim.ranks.launcher import open_world
from distsim.scene import Scene
from distsim.scene.file_keys import with_file_keys
from distsim.simulation.controls import Controls
from distsim.simulation.recorder import Recorder
from distsim.simulation.settling import Settling

if TYPE_CHECKING:
    from mpi4py import MPI

    from distsim.analysis.frame import Frame


class Simulation:
    """Runs a scene on the ranks of `comm` (by default, all that were launched).

    Every rank must make the same calls. With `output`, it fills that run folder as `distsim run` does,
    and resumes the run that is there.
    """

    def __init__(
        self,
        scene: Scene,
        device: str = "auto",
        comm: MPI.Intracomm | None = None,
        output: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        overwrite: bool = False,
    ) -> None:
        self._world = world = open_world(comm)
        scene = with_file_keys(scene, world.on_first(lambda: next_ids(scene)))
        self._recorder = None if output is None else Recorder(output, scene, world, overwrite)
        self.scene = scene = self._recorder.scene if self._recorder else scene
        try:
            place = world.place_on_node()
            self._device = world.together(lambda: open_device(device, threads, *place))
            saved = self._recorder.saved_state() if self._recorder else None
            self.resumed = saved is not None
            if saved:
                counts = {"its checkpoint": saved.values["report"]["bodies"]}
                MemoryLimits(scene, world, self._device).check(counts)
            self._engine = (
                start_engine(scene, self._device, world)
                if saved is None
                else Engine.restore(scene, self._device, world, saved)
            )
            self._settling = Settling(self._engine, saved.values["calm_since"] if saved else None)
            self.controls = Controls(self._engine)
            self._engine.model.stopwatch.reset()
            if self._recorder:
                self._recorder.begin(self)
        except BaseException:
            self._release()
            raise

    @property
    def status(self) -> str:
        """Whether the run has "settled", has "finished" at the scene's end, or is still "unfinished"."""
        if self.scene.time.stop == "settled" and self._settling.settled(self.time):
            return "settled"
        return "finished" if reached(self.time, self.scene.time.end) else "unfinished"

    @property
    def time(self) -> float:
        return self._engine.clock.time

    @property
    def steps(self) -> int:
        return self._engine.clock.steps

    @property
    def report(self) -> StepReport:
        """The last step's row of log.csv."""
        return self._engine.report

    @property
    def _contact_sweeps(self) -> int:
        return self._engine.memory.contact_sweeps

    @property
    def _seconds(self) -> dict[str, float]:
        """This rank's time in `stepping`, and in each stage of it."""
        stages = self._engine.model.stopwatch.seconds
        return {"stepping": sum(stages.values()), **stages}

    @property
    def _closing_seconds(self) -> float:
        """An estimate of the time that writing takes at the end of `run`."""
        return self._recorder.closing_seconds if self._recorder else 0.0

    def step(self) -> None:
        if self._recorder:
            self._recorder.hold()
        stopped = self._engine.crush.record.stopped
        try:
            self._engine.step()
        except CrushError:
            if self._recorder:
                self._recorder.finish(self, anew=not stopped)
            self._release()
            raise
        self._settling.observe(self._engine)
        if self._recorder:
            self._recorder.record(self)

    def run(
        self,
        until: float | None = None,
        progress: Callable[[Simulation], None] | None = None,
        stop: Callable[[Simulation], bool] | None = None,
        control: Callable[[Controls], None] | None = None,
    ) -> None:
        """Step until the time reaches `until` or the scene ends, then bring the run folder up to date.

        `control` is called before each step, and `progress` and `stop` after it. If `stop` is true on
        any rank, all stop.
        """
        try:
            while self.status == "unfinished" and (until is None or not reached(self.time, until)):
                if control:
                    control(self.controls)
                self.step()
                if progress:
                    progress(self)
                if stop and self._world.any(stop(self)):
                    break
            if self._recorder:
                self._recorder.finish(self)
        finally:
            self._release()

    def frame(self) -> Frame:
        """The whole present state, sorted by id, on every rank. For large runs, read snapshots instead.

        Its arrays are read-only, as they are copies: writing to them could not change the run.
        """
        from distsim.analysis.frame import Contacts, Frame

        table = BodyTable.join(self._world.gather(self._local_bodies(copy=False)))
        contacts = None
        if self.scene.output.contacts:
            contacts = Contacts.in_order(joined(self._world.gather(self._local_contacts())))
        frame = Frame.from_table(table, self.scene, self.time, self.steps, self._engine.queues.values())
        return frame.read_only(contacts)

    @property
    def _waiting(self) -> tuple[Mapping[str, BodyTable], int]:
        """The inlets' queues, and the id of the next new body."""
        return self._engine.queues, self._engine.next_id

    def _local_bodies(self, copy: bool = True) -> BodyTable:
        """This rank's bodies. Without `copy` they are only to be read, and only until the next step."""
        self._engine.make_room()
        return self._engine.local_bodies(copy)

    def _local_contacts(self) -> Columns:
        """Collective."""
        return self._engine.local_contacts()

    def _take_wall_impulses(self, keep: bool = False) -> NDArray[np.float64]:
        """The impulse (N·s) and angular impulse (N·m·s) on each wall since the last call or snapshot.

        With `keep`, the sums go on as if there had been no call.
        """
        proxies = self._engine.contacts.graph.proxies
        sums = proxies.wall_loads() if keep else None
        impulses = proxies.take_wall_impulses()
        if sums is not None:
            proxies.restore_wall_loads(sums)
        return impulses

    def _take_joint_loads(self, duration: float, keep: bool) -> NDArray[np.float64]:
        """The numbers of joints.csv, with the loads of the last `duration` seconds. `keep` is as above."""
        assert self._engine.mechanisms
        return self._engine.mechanisms.take_loads(duration, keep)

    def take_events(self) -> Columns:
        return self._engine.take_events()

    def notes(self) -> list[str]:
        """What a user should know about the run so far."""
        notes = self._engine.notes()
        if self.scene.time.stop == "settled" and self.status == "finished":
            return [*notes, "The bed had not settled by time.end. Raise it and run again to go on."]
        return notes

    def _save_state(self) -> State:
        """To be written at once: the tables may be the engine's own arrays."""
        self._engine.make_room()
        state = self._engine.save(copy=False)
        return State(state.values | {"calm_since": self._settling.calm_since}, state.tables)

    def close(self) -> None:
        """Release files and threads now rather than at garbage collection."""
        self._release()
        self._device.close()

    def _release(self) -> None:
        if self._recorder:
            self._recorder.release()
