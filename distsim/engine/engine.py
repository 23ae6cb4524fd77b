"""The time step."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import Device
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.motion import Motion, Survey
from distsim.bodies.scales import Scales
from distsim.bodies.state import Bodies
from distsim.collision.envelopes import Envelopes
from distsim.contacts.detection import Contacts, Detection, Graph, Turnover
from distsim.contacts.forces import LoadRecord
from distsim.contacts.manifolds.detection import RigidDetection
from distsim.contacts.manifolds.motion import RigidMotion
from distsim.contacts.stribeck import Stribeck
from distsim.crush.watch import CrushWatch, Record
from distsim.errors import CrushError
from distsim.feed.flow.traffic import Traffic
from distsim.fields import BodyTable, Columns
from distsim.hard.balancing import balance, needs_balance
from distsim.hard.methods.stepping import MethodSolver
from distsim.hard.overlap import OverlapSolver
from distsim.hard.rigid_solver import RigidOverlapSolver, RigidVelocitySolver
from distsim.hard.velocity import Solution, VelocitySolver
from distsim.joints.mechanisms import Mechanisms
from distsim.ranks.stopwatch import Stopwatch
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.domain import wrap
from distsim.scene.methods import is_usual

_SURPRISE = 0.5  # radii: a body thrown further than this beyond its forecast could pass through something
_MOST_ATTEMPTS = 32


@dataclass(frozen=True)
class StepReport:
    """A row of log.csv. It is the same on every rank."""

    step: int
    time: float  # s
    bodies: int
    contacts: int
    iterations: int
    residual: float  # m/s
    max_overlap: float  # m
    kinetic_energy: float  # J
    converged: bool


@dataclass
class Memory:
    """The scalars that one step leaves for the next."""

    last_step: float  # s: the step that the carried impulses belong to
    fastest: float  # m/s
    rms_speed: float  # m/s
    mean_speed: float  # m/s
    contact_sweeps: int = 0
    steps_to_balance: int = 0


@dataclass(frozen=True)
class State:
    """All that a run needs, besides its scene, to go on with the same bits."""

    values: dict[str, Any]  # Plain numbers, lists and dicts, the same on every rank.
    tables: dict[str, Columns]  # This rank's rows of each.


class Engine:
    """Between steps, the contacts of the next are already found and their overlaps corrected. So the
    correction sees true overlaps, missed pairs included, for one narrow phase a step."""

    contacts: Contacts
    memory: Memory
    report: StepReport
    detection: Detection
    _motion: Motion
    _velocities: VelocitySolver | RigidVelocitySolver | MethodSolver
    _method: MethodSolver | None = None  # The same as `_velocities`, under any method but the default.
    _overlaps: OverlapSolver | RigidOverlapSolver
    _last_loads: LoadRecord | Columns | None = None  # With output.contacts; on the host after a restart.

    def __init__(self, model: Model, bodies: Bodies, clock: Clock) -> None:
        self.model, self.bodies, self.clock = model, bodies, clock
        self.mechanisms = Mechanisms(model, bodies) if model.scene.mechanism_ids else None
        if model.scene.is_rigid:
            self._motion = motion = RigidMotion(model, bodies)
            self.detection = RigidDetection(model, bodies, motion, clock)
            self._velocities = RigidVelocitySolver(model, clock, self.mechanisms)
            self._overlaps = RigidOverlapSolver(model, self.mechanisms)
        else:
            self._motion = Motion(model, bodies)
            self.detection = Detection(model, bodies, self._motion, clock)
            self._velocities, self._overlaps = VelocitySolver(model), OverlapSolver(model)
        if not is_usual(model.scene):
            self._velocities = self._method = MethodSolver(model, clock, self.mechanisms, self._velocities)
        self._traffic = Traffic(model, bodies, clock)
        self._stribeck = Stribeck(model) if model.laws.stribeck else None
        self.crush = CrushWatch(model, clock, self.mechanisms)

    def start(self, queues: Mapping[str, BodyTable], next_id: int) -> None:
        """The first state is the scene's own, so its overlaps wait for the first step."""
        speed = self.model.scales.speed
        self._traffic.start(queues, next_id)
        self.contacts = self.detection.start(speed)
        self._prepare_constraints()
        survey = self._motion.survey(self.bodies.motion, self.clock.step, 0)
        self.memory = Memory(self.clock.step, speed, survey.rms_speed, survey.mean_speed)
        self._write_report(survey, self.contacts.count, Solution(0, 0.0, True))

    def carry(self, history: Columns) -> None:
        """Before the first step: find its contacts with these impulses, as if a step had left them."""
        self.contacts = self.detection.resume(self.detection.envelopes, history, self.clock.step)
        self._note_preloading(history)
        self._prepare_constraints()

    @staticmethod
    def restore(scene: Scene, device: Device, world: World, state: State) -> Engine:
        """Continue from `save`, on any number of ranks. The tables' rows may be on any rank."""
        values = state.values
        model = Model(scene, Scales(**values["scales"]), device, world, Stopwatch())
        engine = Engine(model, Bodies(model, state.tables.pop("bodies")), Clock(**values["clock"]))
        engine.memory, engine.report = Memory(**values["memory"]), StepReport(**values["report"])
        engine.crush.record = Record(**values["crush"])
        engine._traffic.restore(values["traffic"], state.tables)
        envelopes, history = Envelopes(**values["envelopes"]), state.tables.pop("impulses")
        engine.contacts = engine.detection.resume(envelopes, history, engine.memory.last_step)
        engine.contacts.graph.proxies.restore_wall_loads(
            np.array(values["wall_loads"], np.int64).reshape(-1, 6, 2)
        )
        if engine.mechanisms:
            engine.mechanisms.restore(values["mechanisms"])
        if engine._method:  # A comparison may have changed the method.
            engine._method.troubles |= values.get("method", {})
        engine._last_loads = state.tables.get("contacts") if scene.output.contacts else None
        engine._prepare_constraints()
        if engine.clock.steps:
            engine._correct_overlaps()
        else:
            engine._note_preloading(history)
        return engine

    def save(self, copy: bool = True) -> State:
        """Collective. It changes nothing, and leaves out the events that wait for `take_events`."""
        parts: dict[str, Any] = {
            "scales": self.model.scales,
            "clock": self.clock,
            "memory": self.memory,
            "report": self.report,
            "envelopes": self.detection.envelopes,
            "crush": self.crush.record,
        }
        values: dict[str, Any] = {name: asdict(part) for name, part in parts.items()}
        values["impulse_layout"] = self.model.laws.impulse_layout
        values["wall_loads"] = self.contacts.graph.proxies.wall_loads().tolist()
        if self.mechanisms:
            values["mechanisms"] = self.mechanisms.save()
        if self._method:
            values["method"] = dict(self._method.troubles)
        bodies = self.bodies.download(slice(self.bodies.first_counted, None), copy)
        values["traffic"], tables = self._traffic.save()
        if self._last_loads is not None:
            tables["contacts"] = self.local_contacts()
        return State(values, {"bodies": bodies, "impulses": self.detection.export_history(), **tables})

    def step(self) -> None:
        """The stages of docs/architecture.md, in its order."""
        if self.crush.record.stopped:
            raise CrushError(self.crush.record.note)
        with self.model.stopwatch("motion"):  # Less what the stages time as their own.
            if self.memory.steps_to_balance:
                self._balance()
            solution, survey = self._solve_velocities()
            if self.crush.refuses(self.contacts, solution.residual):
                self._discard_solution()
                raise CrushError(self.crush.record.note)
            solved, began = self.contacts, self.clock.time
            self._accept_impulses(solved.graph)
            self._integrate(solved.graph, survey.fastest)
            turnover, gained = self._traffic.turnover(began)
            self._detect(turnover)
            self._correct_overlaps()
            self._write_report(survey, solved.count, solution, gained)

    def make_room(self) -> None:
        """Between steps, before output copies the bed."""
        self.model.device.discard(shared_buffers.IDLE_BETWEEN_STEPS)

    def local_bodies(self, copy: bool = True) -> BodyTable:
        return self._table(slice(self.bodies.first_counted, self.bodies.count), copy)

    def body(self, body_id: int) -> BodyTable:
        """Collective: one body on every rank, or none if it has left."""
        bodies, download = self.bodies, self.model.device.download
        for count in (bodies.wide, bodies.count):
            if len(rows := np.flatnonzero(download(bodies.id[:count]) == body_id)):
                break
        first = int(rows[0]) if len(rows) else bodies.count
        table = self._table(slice(first, first + len(rows)), copy=True)
        return table if first < bodies.wide else BodyTable.join(self.model.world.gather(table))

    def _table(self, rows: slice, copy: bool) -> BodyTable:
        columns = self.bodies.download(rows, copy) | self._motion.corrected(self.contacts.graph.slots, rows)
        wrap(columns["position"], self.model.scene.domain.periodic)
        return self.bodies.table_of(columns)

    def local_contacts(self) -> Columns:
        """Collective. Without a record of the last step, those of its contacts that are still close."""
        loads, graph = (
            self._last_loads or LoadRecord.take(self.model, self.contacts.graph, 0.0),
            self.contacts.graph,
        )
        return loads if isinstance(loads, dict) else loads.forces(self.model, graph, self.memory.last_step)

    @property
    def queues(self) -> Mapping[str, BodyTable]:
        """The bodies that wait to return, by inlet. Every rank has them all."""
        return self._traffic.queues

    @property
    def next_id(self) -> int:
        return self._traffic.next_id

    def take_events(self) -> Columns:
        """Insertions and removals since the last call: the same on rank 0 of any run, and none elsewhere."""
        return self._traffic.events.take()

    def notes(self) -> list[str]:
        """Sentences for the end of a run. They are the same on every rank."""
        return self.crush.notes() + self._traffic.notes() + (self._method.notes() if self._method else [])

    @property
    def feeding(self) -> bool:
        """Whether more bodies are still due."""
        return self._traffic.feeding

    def _note_preloading(self, history: Columns) -> None:
        self.contacts = replace(self.contacts, preloaded=self.model.world.any(bool(history["impulse"].any())))

    def _balance(self) -> None:
        model, memory = self.model, self.memory
        if not (self.contacts.count and needs_balance(model, self.clock, memory.mean_speed)):
            memory.steps_to_balance = 0
            return
        with model.stopwatch("solver"):
            balance(model, self.contacts, self.clock, memory.last_step, self.mechanisms)
        self.contacts = replace(self.contacts, preloaded=True)
        memory.steps_to_balance, memory.last_step = memory.steps_to_balance - 1, self.clock.step
        if isinstance(self._velocities, VelocitySolver):  # The device has replaced its programs.
            self._velocities = VelocitySolver(model)

    def _solve_velocities(self) -> tuple[Solution, Survey]:
        """Solves again, with more contacts, if a body is thrown well beyond the ones it was given."""
        step, memory = self.clock.step, self.memory
        for attempts_left in reversed(range(_MOST_ATTEMPTS)):
            # A few fast bodies raise the rms, and must not loosen the solve for a bed that is still.
            usual_speed = min(memory.rms_speed, 3 * memory.mean_speed)
            with self.model.stopwatch("solver"):
                solution = self._velocities.solve(self.contacts, step, memory.last_step, usual_speed)
            slots = self.contacts.graph.slots
            survey = self._motion.survey(slots.motion, step, self.clock.steps + 1)
            memory.contact_sweeps += solution.sweeps * self.contacts.count
            memory.last_step, memory.fastest = step, survey.fastest
            memory.rms_speed, memory.mean_speed = survey.rms_speed, survey.mean_speed
            if survey.surprise <= _SURPRISE or not attempts_left:
                break
            self._discard_solution()
        return solution, survey

    def _discard_solution(self) -> None:
        """Back to between two steps, with room in the forecasts for the velocities that were found."""
        if self._stribeck:
            self._stribeck.keep_slips(self.contacts.graph)
        self._motion.widen(self.contacts.graph.slots, self.clock.step)
        self._detect()

    def _accept_impulses(self, graph: Graph) -> None:
        """Keep what the next step's laws and the output need of them."""
        self._velocities.note_impacts(graph, self.clock.step)
        if self._stribeck:
            self._stribeck.note_slips(graph)
        graph.proxies.add_wall_loads(graph.rows)
        if self.model.scene.output.contacts:
            self._last_loads = LoadRecord.take(self.model, graph, self.clock.step)

    def _integrate(self, graph: Graph, fastest: float) -> None:
        self._motion.integrate(graph.slots, self.clock.step)
        if self.mechanisms:
            self.mechanisms.finish_step(self.clock.step)
        self.clock.advance(fastest)

    def _detect(self, turnover: Turnover | None = None) -> None:
        detection, last_step = self.detection, self.memory.last_step
        with self.model.stopwatch("collision"):
            self.contacts = detection.detect(self.memory.fastest, self.memory.mean_speed, last_step, turnover)
            if turnover and self._traffic.wide_entered:
                history = detection.export_history()
                self.bodies.regroup()
                self.contacts = detection.resume(detection.envelopes, history, last_step)
        self._prepare_constraints()

    def _prepare_constraints(self) -> None:
        if self._stribeck:
            self._stribeck.set_friction(self.contacts.graph, self.clock.step)
        if self.mechanisms:
            with self.model.stopwatch("solver"):
                self.mechanisms.prepare(self.clock.step)

    def _correct_overlaps(self) -> None:
        if self.model.scene.solver.overlap != "velocity":
            with self.model.stopwatch("solver"):
                self.contacts = self._overlaps.correct(self.contacts)

    def _write_report(self, survey: Survey, contacts: int, solution: Solution, gained: int = 0) -> None:
        bodies = survey.bodies + gained
        self.report = StepReport(
            *(self.clock.steps, self.clock.time, bodies, contacts, solution.sweeps, solution.residual),
            *(self.contacts.overlap, survey.kinetic_energy, solution.converged),
        )
