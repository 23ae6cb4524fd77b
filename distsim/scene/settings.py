"""The [time], [solver] and [output] tables."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from distsim.scene import units
from distsim.scene.methods import WITH_OMEGA, MethodName
from distsim.scene.problems import KeyProblem
from distsim.scene.section import Section
from distsim.scene.values import Choice, Duration, Label, Size, list_of, positive, whole

_Names = Annotated[tuple[Label, ...], list_of('a list of names, such as ["velocity", "mass"]')]


class Time(Section):
    """How long to run, and in what steps."""

    end: Annotated[float, positive(units.TIME, or_zero=True)] = Field(
        description="The simulated time at which the run ends, s."
    )
    step: Duration | None = Field(
        default=None, description="The time step, s. Chosen from sizes and speeds if left out."
    )
    stop: Choice[Literal["settled"]] | None = Field(
        default=None, description='"settled" ends the run once the bed is at rest; `end` is then a limit.'
    )
    integrator: Choice[Literal["euler", "bdf2"]] = Field(
        default="euler",
        description="Semi-implicit Euler, or BDF2, which is of second order in smooth motion.",
    )


class Solver(Section):
    """How contact impulses are found."""

    contact: Choice[Literal["hard", "hertz"]] = Field(
        default="hard", description="Hard contact, or Hertz-Mindlin, which needs each `youngs_modulus`."
    )
    method: Choice[MethodName] = Field(
        default="apgs",
        description="A projected method (apgs to apgd), or for cohesive scenes a linear one (gd onwards).",
    )
    friction: Choice[Literal["coulomb", "relaxed"]] = Field(
        default="coulomb",
        description="Coulomb's law, or its convex relaxation, which lifts sliding contacts.",
    )
    precision: Choice[Literal["mixed", "double"]] = Field(
        default="mixed", description="Solve in float32 (mixed) or float64 (double). Positions are float64."
    )
    max_iterations: Annotated[int, whole(1, 10**9)] | None = Field(
        default=None, description="The most sweeps in a step. Automatic if left out."
    )
    tolerance: Annotated[float, positive(units.SPEED, or_zero=True)] | None = Field(
        default=None,
        description="The residual at which sweeps stop, m/s; 0 runs every sweep. Automatic if left out.",
    )
    omega: Annotated[float, positive(units.NUMBER)] | None = Field(
        default=None,
        description="The papers' over-relaxation, below 2. 1, or for pgj at most 0.3, if left out.",
    )
    smoothing: Annotated[float, positive(units.NUMBER)] | None = Field(
        default=None, description="The papers' lambda: the share of each change that is taken. 1 if left out."
    )
    diagonal: Choice[Literal["exact", "mean"]] = Field(
        default="exact",
        description="A contact steps by its mobility in each direction (exact), or by the mean of the three.",
    )
    warm_start: StrictBool = Field(
        default=True, description="Whether a step's iterations begin from the last step's impulses."
    )
    overlap: Choice[Literal["position", "velocity"]] = Field(
        default="position",
        description="Overlaps are undone by moving bodies (position), or by contact impulses (velocity).",
    )
    recovery_speed: Annotated[float, positive(units.SPEED)] | None = Field(
        default=None,
        description='With overlap = "velocity", the fastest that one opens, m/s. Automatic if left out.',
    )
    damping_time: Duration | None = Field(
        default=None,
        description='With overlap = "velocity", the time in which an overlap relaxes, s. None if left out.',
    )

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        for key in ("omega", "smoothing"):
            if getattr(self, key) is not None and self.method not in WITH_OMEGA:
                message = f'"{self.method}" chooses its own steps. Remove the key, or use one of:'
                raise KeyProblem((key,), f"{message} {', '.join(WITH_OMEGA)}.")
        if (self.omega or 1) >= 2:
            raise KeyProblem(("omega",), f"must be below 2, not {self.omega:g}: no sweep would converge.")
        if (self.smoothing or 1) > 1:
            raise KeyProblem(("smoothing",), f"must be at most 1, not {self.smoothing:g}.")
        for key in ("recovery_speed", "damping_time"):
            if getattr(self, key) is not None and self.overlap != "velocity":
                raise KeyProblem((key,), 'acts only with overlap = "velocity". Add that, or remove it.')
        return self


class Output(Section):
    """When snapshots, loads and checkpoints are written, and what snapshots hold."""

    every: Duration | None = Field(
        default=None, description="The time between snapshots, s. The first and last are always written."
    )
    loads_every: Duration | None = Field(
        default=None,
        description="The time between logged wall and joint loads, heat and wear, s. Snapshots add rows too.",
    )
    fields: _Names | None = Field(
        default=None, description="What snapshots hold besides id, position and radius. All if left out."
    )
    precision: Choice[Literal["double", "single"]] = Field(
        default="double", description="Snapshots hold float64 (double) or float32 (single)."
    )
    compression: StrictBool = Field(
        default=False, description="Whether snapshots are compressed, losslessly."
    )
    contacts: StrictBool = Field(default=False, description="Whether snapshots hold the contact forces.")
    facet_loads: StrictBool = Field(
        default=False,
        description="Whether snapshots hold the pressure and shear on each facet of the walls, as means "
        "since the snapshot before. A .vtp export shows them.",
    )
    facet_size: Size | None = Field(
        default=None,
        description="The width of those facets on walls that are not meshes, m. Three diameters if left out, "
        "or more on very large walls.",
    )
    checkpoint_every: Duration = Field(
        default=600.0, description="The wall-clock time between checkpoints, s."
    )

    @property
    def intervals(self) -> list[float]:
        """s: something is written at each multiple of each."""
        return [interval for interval in (self.every, self.loads_every) if interval]
