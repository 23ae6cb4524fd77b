"""What the report's 3D view needs: bodies, walls and colours, packed small."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.frame import Frame
from distsim.analysis.pictures.fields import FIELDS, SHADES, ColourScale, default_field
from distsim.analysis.pictures.view import (
    FEWEST_TO_CUT,
    default_direction,
    shown_bounds,
    up_direction,
    upright_axes,
)
from distsim.analysis.surfaces import body_bounds, wall_bounds, wall_triangles
from distsim.analysis.vertical import vertical_of
from distsim.scene.tessellation import clip_to_box

MOST_BODIES = 1_500_000

_STEPS = 2**16 - 1


def viewer_data(frame: Frame) -> dict[str, Any] | None:
    """None if there is nothing to show. The view's axes have z up, and it fits in a sphere of radius 1."""
    bodies = body_bounds(frame)
    walls = wall_bounds(frame, bodies)
    if bodies is None and walls is None:
        return None
    bounds, up = shown_bounds(bodies, walls, len(frame)), up_direction(frame)
    axes, reach = upright_axes(up), bounds.diagonal / 2

    def placed(points: Floats) -> Floats:
        return np.asarray((points - bounds.centre) @ axes.T / reach)

    shown = np.flatnonzero(bounds.holds(frame.position))
    if len(shown) > MOST_BODIES:
        shown = shown[np.linspace(0, len(shown) - 1, MOST_BODIES).astype(np.intp)]
    triangles = np.concatenate([np.zeros((0, 3, 3)), *wall_triangles(frame, bounds).values()])
    largest = frame.radius[shown].max(initial=1e-9 * reach)
    x, y, z = axes @ default_direction(up, frame.across)
    return {
        "count": len(shown),
        "centres": _packed(np.rint((placed(frame.position[shown]) + 1) / 2 * _STEPS), "<u2"),
        "radii": _packed(np.rint(frame.radius[shown] / largest * _STEPS), "<u2"),
        "largestRadius": largest / reach,
        "walls": _packed(placed(clip_to_box(triangles, bounds)), "<f4"),
        "middle": placed((bodies or bounds).centre).tolist(),
        "azimuth": float(np.arctan2(y, x)),
        "elevation": float(np.arctan2(z, np.hypot(x, y))),
        "cut": "quarter" if len(frame) > FEWEST_TO_CUT and frame.across is None else "none",
        "fields": [_field(frame, name, shown) for name in _field_names(frame)],
    }


def _field_names(frame: Frame) -> list[str]:
    """The default first, then the others in which the bodies differ."""
    first = default_field(frame, is_film=False)
    names = dict.fromkeys([first, vertical_of(frame).name, "speed", "diameter", "type", "material", "pass"])
    known = (name for name in names if FIELDS[name].needs not in frame.missing)
    return [name for name in known if name == first or len(np.unique(FIELDS[name].values(frame))) > 1]


def _field(frame: Frame, name: str, shown: Indices) -> dict[str, Any]:
    scale = ColourScale(FIELDS[name])
    scale.include(frame)
    return {
        "title": scale.field.title,
        "listed": scale.has_legend,
        "labels": scale.labels[:SHADES],
        "palette": np.rint(255 * scale.palette[:SHADES]).astype(int).tolist(),
        "shades": _packed(np.minimum(scale.shades(frame)[shown], SHADES - 1), "u1"),
    }


def _packed(values: NDArray[Any], kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, kind).tobytes()).decode()
