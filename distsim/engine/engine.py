"""A run on this rank: it steps, takes edits, saves itself and shows its bodies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import NamedTuple, TypeVar

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import Array, Device
from distsim.bodies.clock import Clock
from distsim.bodies.edits import Edit, Ids
from distsim.bodies.model import Model
from distsim.bodies.scales import Scales
from distsim.bodies.state import Bodies
from distsim.contacts.spheres.shapes import SpheresAndShapes
from distsim.crush.watch import CheckCrush
from distsim.engine.step import ON_NEW_ROWS, stages_of
from distsim.errors import CrushError
from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.fields import BodyTable, Columns
from distsim.hard.overlap import CorrectOverlaps
from distsim.hard.sway import WatchSway
from distsim.heat.stage import TransferHeat
from distsim.ranks.stopwatch import Stopwatch
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.changing import Patch
from distsim.scene.domain import wrap
from distsim.soft.geometry import soft_geometry
from distsim.soft.stages import SetReach
from distsim.stages.contact_forces import RecordContactForces
from distsim.stages.facet_loads import SumFacetLoads
from distsim.stages.fluid import MeasurePorosity, WeighDrag
from distsim.stages.reporting import Report, WatchSettling
from distsim.stages.stage import NO_SWEEPS, Memory, RepeatStep, SavedState, Stage, StepState
from distsim.stages.stepping import (
    DetectContacts,
)
from distsim.stages.wall_loads import SumWallLoads

S = TypeVar("S", bound=Stage)


def _by_key(world: World, rows: Columns, history: Columns) -> Columns:
    """Collective: those of the rows whose keys are in the history, with its impulses."""
    rows, history = (world.route(each, each["key"].view(np.int64) % world.size) for each in (rows, history))
    keys, first = np.unique(history["key"], return_index=True)
    place = np.searchsorted(keys, rows["key"])
    known = place < len(keys)
    known[known] = keys[place[known]] == rows["key"][known]
    found = {name: column[known] for name, column in rows.items()}
    return found | {"impulse": history["impulse"][first[place[known]]]}


class _Unedited(NamedTuple):
    excess: float  # m, of the deepest overlap
    thickness: float  # m, of a layer, before the bodies came or went


class Engine(StepState):
    """Every method is collective."""

    def __init__(self, model: Model, bodies: Bodies, clock: Clock) -> None:
        geometry = SpheresAndShapes if model.scales.few_shapes else None
        super().__init__(model, bodies, clock, soft_geometry(model) if model.scene.is_soft else geometry)
        self.stages = {kind: kind(self) for kind in stages_of(model)}
        self.changes: list[Patch] = []  # From the scene that the run began with.
        self._unedited: _Unedited | None = None  # From an edit of the contacts until the next step.

    def stage(self, kind: type[S]) -> S:
        stage = self.stages[kind]
        assert isinstance(stage, kind)
        return stage

    def step(self) -> None:
        self._finish_edits()
        self.attempts, self.stands_for, crush = 0, 1.0, self.stage(CheckCrush).record
        with self.model.stopwatch("motion"):  # Less what the stages time as their own.
            if TransferHeat in self.stages and (heat := self.stage(TransferHeat)).holds_still:
                heat.step_alone()
                self._run([SumWallLoads, SumFacetLoads, WatchSettling])
                return
            while not crush.stopped:
                try:
                    for stage in self.stages.values():
                        stage.run()
                    return
                except RepeatStep:
                    self.motion.apply_shifts(self.contacts.graph.slots)
                    self.detect_again()
        raise CrushError(crush.note)

    def edit(self, edit: Edit, fastest: float = 0.0) -> None:
        """Between steps. Contacts that survive keep their history. `fastest` is of the edited bodies, m/s."""
        if edit.changes_contacts:
            self._move(edit, fastest)
        else:
            self.editor.set_fields(edit)
        for stage in self.stages.values():
            stage.edited(edit)

    def _move(self, edit: Edit, fastest: float) -> None:
        self.editor.check(edit)
        if edit.values or fastest > self.memory.fastest:  # It changes the envelopes of the other bodies.
            self._follow_edits()
        if not self._unedited:
            self.motion.apply_shifts(self.contacts.graph.slots)
            self.slides.apply_shifts()
            self._unedited = _Unedited(self.contacts.excess, self.detection.envelopes.thickness)
        self.editor.apply(edit)
        self._prepare_for(fastest)
        if edit.values:
            self._detect_edited()
            self._unedited = self._unedited._replace(thickness=self.detection.envelopes.thickness)
        elif self.model.world.size > 1:  # Migration needs the rows that the pairs know.
            self._follow_edits()
        else:
            self.editor.compact()

    def _follow_edits(self) -> None:
        """One rebuild for all the bodies that came or went. No result depends on when, or how often."""
        if self.editor.edited and self._unedited:
            self.detection.rewind(self._unedited.thickness)
            self._detect_edited()

    def _detect_edited(self) -> None:
        preloaded = self.contacts.preloaded
        self.detect_again()
        self.contacts = replace(self.contacts, preloaded=preloaded)

    def _finish_edits(self) -> None:
        self._follow_edits()
        before, self._unedited = self._unedited, None
        if before:
            self._correct_overlaps()
            crush = self.stage(CheckCrush).record
            if crush.least is not None:  # What an edit makes overlap is no squeeze.
                crush.least += max(self.contacts.excess - before.excess, 0.0)

    def start(self, queues: Iterable[tuple[str, BodyTable]], next_id: int) -> None:
        speed, step = self.model.scales.speed, self.clock.step
        self.stage(InletsAndOutlets).start(queues, next_id)
        self.survey = self.motion.survey(self.bodies.motion, step, 0)
        self.memory = Memory(step, speed, self.survey.rms_speed, self.survey.mean_speed)
        self._run([MeasurePorosity, WeighDrag, SetReach])
        self.contacts = self.detection.start(speed)
        self.solution, self.solved_contacts = NO_SWEEPS, self.contacts.count
        self._run([*ON_NEW_ROWS, Report])

    def carry(self, history: Columns) -> None:
        """Before the first step: give its contacts these impulses."""
        self.stage(DetectContacts).resume(self.detection.envelopes, history)
        self._run(ON_NEW_ROWS)

    def save(self, copy: bool = True) -> SavedState:
        """It leaves out the events that are not yet taken. Without `copy`, write it before the next step."""
        self._follow_edits()
        self.model.device.discard(shared_buffers.IDLE_BETWEEN_STEPS)  # Frees memory for the copy.
        saved = SavedState({"scales": asdict(self.model.scales), "clock": asdict(self.clock)})
        if self.changes:
            saved.values["changes"] = self.changes
        if self._unedited:
            saved.values["unedited"] = self._unedited._asdict()
        if slid := [[k, wall.travel] for k, wall in enumerate(self.model.scene.walls) if any(wall.travel)]:
            saved.values["wall_travels"] = slid
        saved.tables["bodies"] = self.bodies.download(slice(self.bodies.first_counted, None), copy)
        for stage in self.stages.values():
            stage.save(saved)
        return saved

    @staticmethod
    def restore(scene: Scene, device: Device, world: World, saved: SavedState) -> Engine:
        """Continue from `save`, on any number of ranks."""
        scene = scene.with_travels(dict(saved.values.get("wall_travels", ())))
        model = Model(scene, Scales(**saved.values["scales"]), device, world, Stopwatch())
        engine = Engine(model, Bodies(model, saved.tables.pop("bodies")), Clock(**saved.values["clock"]))
        engine.go_on(saved)
        return engine

    def go_on(self, saved: SavedState) -> None:
        """In place of `start`."""
        self.changes = saved.values.get("changes", [])
        if unedited := saved.values.get("unedited"):
            self._unedited = _Unedited(**unedited)
        for stage in self.stages.values():
            stage.restore(saved)
        self._run(ON_NEW_ROWS)
        self._correct_overlaps()

    def go_on_anew(self, saved: SavedState, fastest: float) -> None:
        """As `go_on`, where the saved envelopes and layers no longer hold. Impulses then go by their keys."""
        self.changes, self.memory = saved.values.get("changes", []), Memory(**saved.values["memory"])
        for kind, stage in self.stages.items():
            if kind is not DetectContacts:
                stage.restore(saved)
        if WatchSway not in self.stages:
            self.memory.sway_sweeps, self.memory.slack = 0, 0.0
        self.memory.sharing_steps, self.stage(CheckCrush).record.least = 1, None
        time = self.clock.time
        self._prepare_for(
            max(fastest, self.memory.fastest), self.wall_speeds.fastest(time, time + self.clock.period)
        )
        self.contacts = self.detection.start(self.memory.mean_speed)
        rows = self.detection.export_history()
        self.carry(
            _by_key(self.model.world, {"key": rows["key"], "layer": rows["layer"]}, saved.tables["impulses"])
        )
        self._correct_overlaps()
        for stage in self.stages.values():
            stage.begin_anew()

    @property
    def status(self) -> str:
        return self.stage(WatchSettling).status

    def notes(self) -> list[str]:
        """Sentences for the end of a run. They are the same on every rank."""
        return [note for stage in self.stages.values() for note in stage.notes()]

    def local_bodies(self, copy: bool = True) -> BodyTable:
        """This rank's. Without `copy` they are only to be read, and only until the next step."""
        self.model.device.discard(shared_buffers.IDLE_BETWEEN_STEPS)  # Frees memory for the copy.
        return self._table(slice(self.bodies.first_counted, self.bodies.count), copy)

    def local_contacts(self) -> Columns:
        if not (stage := self.stage(RecordContactForces)).has_record:
            self._follow_edits()
        return stage.forces()

    def body(self, body_id: int) -> BodyTable:
        """One body on every rank, or none if it has left."""
        bodies, download = self.bodies, self.model.device.download
        for count in (bodies.wide, bodies.count):
            if len(rows := np.flatnonzero(download(bodies.id[:count]) == body_id)):
                break
        first = int(rows[0]) if len(rows) else bodies.count
        table = self._table(slice(first, first + len(rows)), copy=True)
        return table if first < bodies.wide else BodyTable.join(self.model.world.gather(table))

    def listed_bodies(self, ids: Ids) -> BodyTable:
        """On rank 0, in order of id. The other ranks get none."""
        rows = self.editor.rows(ids)[0]
        rows, device = rows[rows >= self.bodies.first_counted], self.model.device
        columns = self.bodies.download(rows) | {
            "position": device.download(self.poses()[0][device.upload(rows)])
        }
        table = self.bodies.table_of(self.model.world.route(columns, np.zeros(len(rows), np.int64)))
        return table.take(np.argsort(table.id))

    def poses(self) -> tuple[Array, Array]:
        """On the device: the positions and orientations as in a frame. If it can, the bodies' own."""
        bodies, device, periodic = self.bodies, self.model.device, self.model.scene.domain.periodic
        slots, own = self.contacts.graph.slots, (bodies.position, self.motion.orientations()[0])
        shift = slots.shift[: bodies.count, : 6 if self.model.laws.manifolds else 3]
        shifted = not self._unedited and (len(slots.turns) or shift.any())
        if not (periodic or shifted):
            return own
        position, orientation = (device.buffer(f"shown pose {k}", own[k].shape, np.float64) for k in range(2))
        position[...], orientation[...] = own
        if shifted:
            self.motion.add_shifts(slots, slice(bodies.count), position, orientation)
        for axis, (low, high) in periodic.items():
            along = position[:, "xyz".index(axis)]
            along -= device.xp.floor((along - low) / (high - low)) * (high - low)
        return position, orientation

    def _prepare_for(self, fastest: float, wall_speed: float = 0.0) -> None:
        """After an edit, and before the contacts are found."""
        if fastest > self.memory.fastest or wall_speed or not self.clock.parts_done:
            self.clock.follow(max(fastest, wall_speed))
        self.memory.fastest = max(self.memory.fastest, fastest)
        self.stage(WatchSettling).calm_since = None
        self._run([WeighDrag, SetReach])

    def _table(self, rows: slice, copy: bool) -> BodyTable:
        columns = self.bodies.download(rows, copy)
        if self._unedited:  # No correction is pending, and the slots may be those of other bodies.
            columns["position"] = columns["position"].copy()
        else:
            columns |= self.motion.corrected(self.contacts.graph.slots, rows)
        wrap(columns["position"], self.model.scene.domain.periodic)
        return self.bodies.table_of(columns)

    def _run(self, kinds: Iterable[type[Stage]]) -> None:
        for kind in kinds:
            if stage := self.stages.get(kind):
                stage.run()

    def detect_again(self) -> None:
        self.contacts.graph.rows.keep_history()
        self._run([DetectContacts, *ON_NEW_ROWS])

    def _correct_overlaps(self) -> None:
        """One round, as a step ends with. The first state is the scene's own, so its overlaps wait."""
        if self.clock.steps and not self._unedited and CorrectOverlaps in self.stages:
            self.stage(CorrectOverlaps).correct()
