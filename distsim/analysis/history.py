"""Porosity against time."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np

from distsim.analysis.bulk import find_bulk
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.periodic import in_cell
from distsim.analysis.regions import Cylinder, Region
from distsim.analysis.sources import Run
from distsim.analysis.vertical import upright_for
from distsim.analysis.voids import measure
from distsim.analysis.work import ALONE, Work
from distsim.errors import InputError


@dataclass(frozen=True, eq=False)
class PorosityHistory:
    """A row for each frame. Where a frame has no bulk, its porosity and heights are NaN."""

    time: Floats  # s
    porosity: Floats
    z: Floats  # (n, 2), m: the ends of the region measured, along the vertical
    axis: str = "z"  # the vertical
    region: Region | None = None  # as given


def porosity_history(
    run: Run, region: Region | None = None, *, up: str | None = None, work: Work = ALONE
) -> PorosityHistory:
    """The porosity of a fixed region in every frame, or by default of each frame's own bulk."""

    def row(frame: Frame) -> tuple[float, ...]:
        frame = upright_for(in_cell(frame), region, up)
        vertical = frame.vertical
        given = region and vertical.region(region)
        try:
            chosen = given or find_bulk(frame)
        except InputError:
            return frame.time, np.nan, np.nan, np.nan, 0, vertical.axis
        result = measure(frame, chosen)
        return (
            frame.time,
            result.porosity,
            *vertical.heights(chosen.z),
            result.bodies_in_region,
            vertical.axis,
        )

    run.warn_if_untimed()
    rows = np.array(list(work.map(row, run, "frames")))
    axis = "xyz"[int(rows[-1, 5])]
    if isinstance(region, Cylinder):
        region = replace(region, axis=axis)
    if not rows[:, 4].any():
        raise InputError(
            f"No body ever reaches into the {region}. Give the region in metres."
            if region
            else "No frame has a bulk. Name the region with --box X0 X1 Y0 Y1 Z0 Z1 or --cylinder R Z0 Z1."
        )
    if empty := np.count_nonzero(rows[:, 4] == 0):
        what = "no body in the region" if region else "no bulk, and so no porosity"
        warnings.warn(f"{empty} of {len(rows)} frames have {what}.", stacklevel=2)
    return PorosityHistory(rows[:, 0], rows[:, 1], rows[:, 2:4], axis, region)
