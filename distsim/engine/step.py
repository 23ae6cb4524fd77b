"""The time step, as a list of stages."""

from distsim.bodies.model import Model
from distsim.crush.watch import CheckCrush
from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.hard.balancing import GuessImpulses
from distsim.hard.impacts import AddDetours, ResolveImpacts
from distsim.hard.loads import FollowLoad
from distsim.hard.methods.bdf2 import AddTrend, RecordTrend
from distsim.hard.methods.stepping import SolveByMethod
from distsim.hard.outlook import FollowAgitation, ForeseeImpacts
from distsim.hard.overlap import CorrectOverlaps
from distsim.hard.sway import WatchSway
from distsim.hard.velocity import SolveVelocities
from distsim.heat.stage import TransferHeat
from distsim.scene.methods import uses_tuned_sweeps
from distsim.soft.stages import FollowCourses, PrepareSubsteps, SetReach, TakeSubsteps
from distsim.stages.contact_forces import RecordContactForces
from distsim.stages.facet_loads import SumFacetLoads
from distsim.stages.fluid import MeasurePorosity, WeighDrag
from distsim.stages.forces import ApplyForces
from distsim.stages.reporting import Report, WatchSettling
from distsim.stages.sliding import MoveSlides, PrepareSlides
from distsim.stages.stage import Stage
from distsim.stages.static_friction import MeasureSlips, SetFriction
from distsim.stages.stepping import (
    AddTurningDetours,
    AdvanceClock,
    CloseJoints,
    DetectContacts,
    Integrate,
    PrepareJoints,
)
from distsim.stages.wall_loads import SumWallLoads
from distsim.stages.wear import Wear

# A step ends by finding the contacts of the next and correcting their overlaps. So the correction sees true
# overlaps, missed pairs included, for one narrow phase a step.
STEP: tuple[type[Stage], ...] = (
    # The velocities at the end of the step. Only these stages may repeat it.
    ApplyForces,
    PrepareSlides,
    FollowAgitation,
    GuessImpulses,
    AddTrend,
    SolveVelocities,
    SolveByMethod,
    ResolveImpacts,
    TakeSubsteps,
    CheckCrush,
    FollowLoad,
    # What the next step and the output need of the solution.
    WatchSway,
    AddDetours,
    AddTurningDetours,
    RecordTrend,
    MeasureSlips,
    Wear,
    SumWallLoads,
    SumFacetLoads,
    RecordContactForces,
    # The bodies move, come and go.
    Integrate,
    FollowCourses,
    MoveSlides,
    CloseJoints,
    AdvanceClock,
    TransferHeat,
    InletsAndOutlets,
    # The constraints of the next step.
    MeasurePorosity,
    WeighDrag,
    SetReach,
    DetectContacts,
    SetFriction,
    ForeseeImpacts,
    PrepareJoints,
    PrepareSubsteps,
    CorrectOverlaps,
    # What the step achieved.
    Report,
    WatchSettling,
)
ON_NEW_ROWS = SetFriction, ForeseeImpacts, PrepareJoints
_HARD = (
    FollowAgitation,
    GuessImpulses,
    SolveVelocities,
    FollowLoad,
    WatchSway,
    MeasureSlips,
    Integrate,
    SetFriction,
    ForeseeImpacts,
    CorrectOverlaps,
)
_SOFT = TakeSubsteps, FollowCourses, SetReach, PrepareSubsteps


def stages_of(model: Model) -> list[type[Stage]]:
    """In order. One that the scene does not use is never made."""
    used = _optional_stages(model)
    return [kind for kind in STEP if used.get(kind, True)]


def _optional_stages(model: Model) -> dict[type[Stage], bool]:
    """Whether the scene uses each."""
    scene, laws = model.scene, model.laws.used
    is_automatic_apgs = scene.solver.method == "apgs" and scene.solver.tolerance is None
    used: dict[type[Stage], bool] = {
        AddTrend: scene.time.integrator == "bdf2",
        RecordTrend: scene.time.integrator == "bdf2",
        SolveVelocities: uses_tuned_sweeps(scene),
        SolveByMethod: not uses_tuned_sweeps(scene),
        WatchSway: uses_tuned_sweeps(scene) and is_automatic_apgs and not model.laws.manifolds,
        FollowAgitation: scene.time.step is None and not scene.joints,
        ForeseeImpacts: bool({"restitution", "cohesion"} & laws),
        ResolveImpacts: "restitution" in laws,
        AddDetours: "restitution" in laws,
        AddTurningDetours: "restitution" in laws and model.scales.few_shapes,
        MeasureSlips: "stribeck" in laws,
        SetFriction: "stribeck" in laws,
        SumFacetLoads: scene.sums_facets,
        Wear: scene.has_wear,
        **dict.fromkeys((PrepareSlides, MoveSlides), any(wall.force for wall in scene.walls)),
        CloseJoints: bool(scene.mechanism_ids),
        PrepareJoints: bool(scene.mechanism_ids),
        CorrectOverlaps: scene.solver.overlap == "position",
        WeighDrag: scene.has_fluid,
        MeasurePorosity: scene.has_fluid,
        TransferHeat: scene.has_heat,
    }
    return used | dict.fromkeys(_HARD if scene.is_soft else _SOFT, False)
