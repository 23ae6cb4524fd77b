"""Each contact law's material properties and its fields in a row, from which the kernels' offsets follow."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from distsim.scene import Scene

Words = Mapping[str, int]  # The length of each field, by name.


@dataclass(frozen=True)
class Law:
    """Kernels know it as the switch WITH_<NAME>, and each property and field as an offset in capitals.

    Properties are keys of [materials], each with the power of mass in its unit. A row holds a copy of them.
    A `point` field is there for each point of contact, and a `row` field once. Only the history outlasts
    a step. A law that the scene does not use takes no memory.
    """

    name: str
    properties: Mapping[str, int]
    point: Words = field(default_factory=dict)
    row: Words = field(default_factory=dict)
    manifold_point: Words = field(default_factory=dict)  # Spheres find these two kinds as they go.
    manifold_row: Words = field(default_factory=dict)
    point_history: Words = field(default_factory=dict)
    row_history: Words = field(default_factory=dict)
    when: Callable[[Scene], bool] | None = None  # By default, where any of its properties is not zero.

    @property
    def names(self) -> list[str]:
        geometry = *self.point, *self.row, *self.manifold_point, *self.manifold_row
        return [*self.properties, *geometry, *self.point_history, *self.row_history]

    def is_used(self, scene: Scene) -> bool:
        return self.when(scene) if self.when else any(scene.pair_table(key).any() for key in self.properties)


# A row joins a, the body of the lower id, and b. Checkpoints hold the history in the order of this list.
LAWS = (
    Law(
        "friction",
        {"friction": 0},
        # The normal points from a to b. With compliance, the gap (m) is what is left after the sag.
        # The solver lets the point close by the gap and the leeway (m) together.
        point={"normal": 3, "gap": 1, "leeway": 1},
        # Arms are in their body's radii. A point that is not in use has no mass. The coupling is the
        # tangential velocity that a unit normal impulse gives.
        manifold_point={"arm_a": 3, "arm_b": 3, "normal_mass": 1, "tangent_mass": 1, "coupling": 3},
        point_history={"push": 3},  # The impulse on b, in world axes, so no tangent basis is kept.
        when=lambda scene: True,
    ),
    Law(
        "rolling",
        {"rolling_friction": 0, "spinning_friction": 0},
        row={"curvature": 2},  # The reduced radius over a's radius, then over b's.
        manifold_row={"rolling_mass": 1},
        row_history={"twist": 3},  # The angular impulse over the reduced radius.
    ),
    Law(
        "restitution",
        {"restitution": 0},
        # The whole mass is the reduced one with no wide body split. `struck` is the impact pass's impulse.
        # hard/impact.h explains the rest.
        point={"whole_mass": 1, "slowest": 1, "reach": 1, "struck": 3},
        row={"apart": 3},  # From a's centre to b's.
    ),
    Law(
        "rolling_impact",
        {},
        row={"struck_twist": 3},
        when=lambda scene: _is_used("rolling", scene) and _is_used("restitution", scene),
    ),
    Law(
        "cohesion",
        {"cohesion": 1},
        # The pull acts across gaps within the range (m). The adhesion is the most tension, as an impulse.
        point={"pull": 1, "range": 1, "adhesion": 1, "whole_mass": 1},
        when=lambda scene: bool(scene.sticky_pairs.any()),
    ),
    Law("surface_energy", {"surface_energy": 1}),  # It adds 3π × this × the reduced radius to the cohesion.
    Law(
        "compliance",
        {"compliance": -1},
        # The overlap (m) that the last force explains, and the compliance as a mobility.
        point={"sag": 1, "softness": 1},
        manifold_point={"mass_if_hard": 1},
    ),
    Law(
        "stribeck",
        {"static_friction": 0, "stribeck_speed": 0},
        row_history={"slip": 1},  # m/s, at the end of the last step
        when=lambda scene: scene.has_static_friction,
    ),
    Law(  # soft/law.h and soft/contacts.cpp explain its fields.
        "hertz",
        {"contact_modulus": 1, "shear_modulus": 1, "damping_ratio": 0},
        row=dict.fromkeys(("bend", "per_radius", "force_unit", "shear_ratio", "rate", "deepest"), 1)
        | dict.fromkeys(("dashpot", "shear_dashpot", "most_dashpot"), 1)
        | {"crowd": 2},
        manifold_row={"part_a": 5, "part_b": 5},
        # From `facing` on, the history follows a contact from one wall's proxy to another.
        row_history={"known": 1, "facing": 3, "offset": 1, "width": 1, "damped": 1, "shear_spring": 3},
        when=lambda scene: scene.is_soft,
    ),
    Law(
        "hertz_rolling",
        {},
        row_history={"twist_spring": 3},
        when=lambda scene: scene.is_soft and _is_used("rolling", scene),
    ),
    # The slip that has not yet counted, and whether the contact was loaded: see stages/wear.cpp.
    Law("wear", {}, row_history={"rubbed": 4}, when=lambda scene: scene.has_wear),
    Law("jkr", {}, row={"stickiness": 1}, when=lambda scene: scene.is_soft and _is_used("cohesion", scene)),
)


def _is_used(name: str, scene: Scene) -> bool:
    return any(law.name == name and law.is_used(scene) for law in LAWS)


class Laws:
    """The laws that a scene uses, and the layout of its rows.

    A row's geometry is the fields of each point, the properties, then its own fields.
    """

    def __init__(self, scene: Scene, mass_unit: float, few_shapes: bool = False) -> None:
        self.manifolds = scene.is_rigid and not few_shapes
        self.points = 4 if self.manifolds and not scene.is_soft else 1
        self.used = {law.name for law in LAWS if law.is_used(scene)}
        if scene.is_soft:
            self.used -= {"restitution", "rolling_impact"}  # Damping gives the rebound.
        laws = [law for law in LAWS if law.name in self.used]
        properties = {key: power for law in laws for key, power in law.properties.items()}
        columns = [scene.pair_table(key) / mass_unit**power for key, power in properties.items()]
        self.table = np.stack(columns, axis=-1)  # (materials, materials, properties)
        self.most_friction = float(self.table[..., 0].max(initial=0))

        history: dict[str, int] = {}
        point: dict[str, int] = {}
        row = dict.fromkeys(properties, 1)
        for law in laws:
            point |= {**law.point, **(law.manifold_point if self.manifolds else {})}
            row |= {**law.row, **(law.manifold_row if self.manifolds else {})}
            history |= {name: self.points * words for name, words in law.point_history.items()}
            history |= law.row_history
        first_property = self.points * sum(point.values())
        self.geometry_fields, self.impulse_fields = first_property + sum(row.values()), sum(history.values())
        self.impulse_layout = _spans(history)
        # The first words of the history are impulses, which scale with the step.
        self.force_fields = history["push"] + history.get("twist", 0)
        spans = _spans(point) | _spans(row, first_property) | self.impulse_layout
        self.macros = {
            **{name.upper(): spans.get(name, (0, 0))[0] for law in LAWS for name in law.names},
            **{f"WITH_{law.name.upper()}": law in laws for law in LAWS},
            "WITH_MANIFOLDS": self.manifolds,
            "WITH_FEW_SHAPES": few_shapes,
            "POINTS": self.points,
            "POINT_FIELDS": sum(point.values()),
            "FIRST_PROPERTY": first_property,
            "PROPERTIES": len(properties),
            "GEOMETRY_FIELDS": self.geometry_fields,
            "FORCE_FIELDS": self.force_fields,
            "IMPULSE_FIELDS": self.impulse_fields,
        }


def _spans(fields: Words, first: int = 0) -> dict[str, tuple[int, int]]:
    """Where each field starts and stops."""
    edges = itertools.accumulate(fields.values(), initial=first)
    return dict(zip(fields, itertools.pairwise(edges), strict=True))
