"""A stage of the step, and what the stages share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from distsim.backend.device import Array, Kernel
from distsim.backend.posted import Reading
from distsim.bodies.clock import Clock, WallSpeeds
from distsim.bodies.edits import Edit, Editor
from distsim.bodies.model import Model
from distsim.bodies.motion import Motion, Survey
from distsim.bodies.state import Bodies
from distsim.contacts.detection import Detection
from distsim.contacts.geometry import Geometry
from distsim.contacts.graph import Contacts, Graph
from distsim.contacts.pressing import Pressing
from distsim.fields import Columns
from distsim.fluid.flow import Flow
from distsim.joints.mechanisms import Mechanisms


class Solution(NamedTuple):
    sweeps: int
    residual: float  # m/s: the most that the last sweep changed any contact's velocity
    converged: bool


NO_SWEEPS = Solution(0, 0.0, True)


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
    load: float = 0.0  # m/s²: a typical loaded contact's force over its mass, when bodies last moved
    sway_sweeps: int = 0  # Of the next step's first guess, for a deep bed that will not rest,
    slack: float = 0.0  # and the further overlap that it may keep, in diameters.
    sharing_steps: int = 1  # In a slow flow, so many short steps share the sweeps of one.
    traffic: bool = False  # Whether a body came or went in the last step.
    unserved_since: float | None = None  # s: when inlets and outlets last acted, unless in the last step

    def remember(self, survey: Survey) -> None:
        self.fastest, self.rms_speed, self.mean_speed = survey.fastest, survey.rms_speed, survey.mean_speed


@dataclass(frozen=True)
class SavedState:
    """All that a run needs, besides its scene, to go on with the same bits."""

    values: dict[str, Any] = field(default_factory=dict)  # Plain data, the same on every rank.
    tables: dict[str, Columns] = field(default_factory=dict)  # This rank's rows of each.


class StepState(ABC):
    """What the stages share. Anything else is a stage's own."""

    contacts: Contacts
    memory: Memory
    report: StepReport

    # Of the present step.
    attempts = 0  # Solves so far.
    jams = 0  # Those of them in which the impact pass left a deep overlap.
    fastest_impact = 0.0  # m/s, of those foreseen
    detours: Array  # What impacts add to each body's shift.
    gain = 1.0  # The share of the step's impulses that acts within it, which is less under BDF2.
    began: float  # s, once the clock has moved on
    longest_step = math.inf  # s: what the load allows the next step
    forced_step = math.inf  # s: what the forces on moving bodies allow it
    feeding = False  # Whether more bodies are still due.
    peak_overlap = 0.0  # m: the deepest that a soft contact was within it
    stands_for = 1.0  # While only heat is stepped: how many of the last step's impulses act meanwhile.
    worn: Array | None = None  # What each point of each proxy wears off its wall, in `wear_unit`s.
    horizon = math.inf  # s: a time that the user waits for, which a step of heat alone does not pass
    early_load: Reading[float] | None = None  # For FollowLoad, if it came with the survey.
    solution: Solution
    solved_contacts: int
    survey: Survey

    def __init__(
        self, model: Model, bodies: Bodies, clock: Clock, geometry: type[Geometry] | None = None
    ) -> None:
        self.model, self.bodies, self.clock = model, bodies, clock
        self.motion, self.editor = Motion(model, bodies), Editor(model, bodies)
        self.detection = Detection(model, bodies, clock, self.motion, self.editor, geometry)
        self.wall_speeds = WallSpeeds(model.scene)
        self.slides = self.detection.geometry.walls.slides
        self.pressing = Pressing(model, self.slides.of_wall) if self.slides.of_wall else None
        self.mechanisms = Mechanisms(model, bodies) if model.scene.mechanism_ids else None
        self.flow = Flow(model, model.scene.fluid) if model.scene.fluid else None

    @property
    def pace(self) -> float:
        """m/s: a diameter a step, the unit of the solver's tolerances. A step of the scene's own counts as
        no shorter than the automatic one, or they would grow without bound as it shrinks."""
        diameter, memory, clock = self.model.scales.diameter, self.memory, self.clock
        if clock.automatic_period <= clock.step:
            return diameter / clock.step
        needed = diameter / clock.automatic_period, 2 * memory.fastest, math.sqrt(memory.load * diameter)
        return min(max(needed), diameter / clock.step)

    def post_rows(self, kernel: Kernel, *arguments: Any) -> Reading[list[float]]:
        """As `Model.post`, for a ROW_KERNEL that writes to no body."""
        tally = self.model.tally_for(kernel)
        self.contacts.graph.rows.visit(kernel, *arguments, tally.cleared())
        return tally.post(self.model.world)

    @abstractmethod
    def detect_again(self) -> None:
        """Find the coming step's contacts anew, with the impulses that they have."""

    def require_mechanisms(self) -> Mechanisms:
        """For callers that run only if the scene has joints or [[forces]]."""
        assert self.mechanisms
        return self.mechanisms


class RepeatStep(Exception):
    """A stage raises it before the bodies move, to have the contacts found again and the step begun anew."""


class Stage(ABC):
    """One line of `STEP` in engine/step.py. Every method is collective.

    `reads` and `writes` name the arrays that change from step to step, as attributes of `Bodies`, `Slots`
    and `Rows`. What a stage writes, it may read too. A test holds every stage to them.
    """

    reads: ClassVar[tuple[str, ...]] = ()
    writes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, state: StepState) -> None:
        self.state, self.model, self.bodies, self.clock = state, state.model, state.bodies, state.clock

    @property
    def graph(self) -> Graph:
        return self.state.contacts.graph

    def reduce_rows(self, kernel: Kernel, *arguments: Any) -> list[float]:
        """As `Model.reduce`, for a ROW_KERNEL that writes to no body."""
        return self.state.post_rows(kernel, *arguments)()

    @abstractmethod
    def run(self) -> None: ...

    def save(self, saved: SavedState) -> None:  # noqa: B027
        """Add what it keeps from step to step. Nothing may change."""

    def restore(self, saved: SavedState) -> None:  # noqa: B027
        """On any number of ranks. A rank may be given any of the tables' rows."""

    def begin_anew(self) -> None:  # noqa: B027
        """After `restore`, if the scene or the scales are not those that it was saved with."""

    def edited(self, edit: Edit) -> None:  # noqa: B027
        """After the user has changed the bodies."""

    def notes(self) -> list[str]:
        """Sentences for the end of a run."""
        return []
