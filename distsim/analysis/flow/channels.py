"""Flow channels: nested tubes about the axis that carry equal shares of a draining bed's flow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats, middles
from distsim.analysis.flow.field import FlowField
from distsim.analysis.vertical import Vertical
from distsim.errors import InputError

MOST_CHANNELS = 100

_MIN_SOLID = 0.5  # of the fullest layer's solid; higher layers hold a heap's tip or falling bodies
_MIN_FLOW = 0.75  # of the typical flow; lower layers are under the outlet
_MIN_NET_FLOW = 0.5  # net over gross vertical flow


@dataclass(frozen=True, eq=False)
class Channels:
    z: Floats  # m, the middle of each layer along the vertical, from the outlet on
    radii: Floats  # (layers, channels + 1), m: the boundaries, from the inside
    span: tuple[float, float]  # m: the ends of all the layers, the lower number first
    solid: Floats  # m³ in each channel
    flow: float  # m³/s of solid, in all the channels together
    vertical: Vertical

    @property
    def transit_times(self) -> Floats:
        return self.solid * len(self.solid) / self.flow


def flow_channels(field: FlowField, count: int) -> Channels:
    """The boundaries are level lines of the stream function, scaled by each layer's own flow."""
    vertical, upwards = field.vertical, np.s_[..., :: field.vertical.sign]
    r, z, volume = field.edges[0], vertical.height(field.edges[1][upwards]), field.solid[upwards]
    sinking = -vertical.height(np.nan_to_num(field.velocity[..., 2][upwards])) * volume / np.diff(z)
    if not sinking.sum() > _MIN_NET_FLOW * np.abs(sinking).sum():
        raise InputError(
            "The bed does not drain, so it has no channels. Choose times with --start and --stop."
        )
    # The layers from the outlet to the top of the bed, and the mean flow through them.
    solids, flows = volume.sum(axis=0), sinking.sum(axis=0)
    full = np.flatnonzero(solids >= _MIN_SOLID * solids.max())
    outlet = np.flatnonzero((flows >= _MIN_FLOW * np.median(flows[full])) & (flows > 0))[0]
    layers = outlet + np.flatnonzero(flows[outlet : max(outlet, full[-1]) + 1] > 0)
    flow = float(np.average(flows[layers], weights=solids[layers]))
    shares = np.linspace(0, 1, count + 1)[1:-1]
    radii, solid = [], np.zeros(count)
    for layer in layers:
        carried = np.append(0, np.cumsum(np.maximum(sinking[:, layer], 0)))
        held = np.append(0, np.cumsum(volume[:, layer]))
        occupied = np.flatnonzero(volume[:, layer])
        # Within a cell, flow and solid are proportional to area.
        between = np.interp(shares * carried[-1], carried, r**2)
        squares = np.r_[r[occupied[0]] ** 2, between, r[occupied[-1] + 1] ** 2]
        radii.append(np.sqrt(squares))
        solid += np.diff(np.interp(squares, r**2, held))
    span = vertical.heights((z[layers[0]], z[layers[-1] + 1]))
    return Channels(vertical.height(middles(z)[layers]), np.array(radii), span, solid, flow, vertical)
