"""Flow channels: nested tubes about the axis that carry equal shares of a draining bed's flow."""

import numpy as np

from distsim.analysis.arrays import middles
from distsim.analysis.flow.field import FlowField
from distsim.errors import InputError

MOST_CHANNELS = 100

_MIN_SOLID = 0.5  # of the fullest layer's solid; higher layers hold a heap's tip or falling bodies
_MIN_FLOW = 0.75  # of the typical flow; lower layers are under the outlet
_MIN_NET_FLOW = 0.5  # net over gross vertical flow


class Channels:
    """The boundaries are level lines of the stream function, scaled by each layer's own flow."""

    def __init__(self, field: FlowField, count: int) -> None:
        vertical, upwards = field.vertical, np.s_[..., :: field.vertical.sign]
        r, z, volume = field.edges[0], vertical.height(field.edges[1][upwards]), field.solid[upwards]
        sinking = -vertical.height(np.nan_to_num(field.velocity[..., 2][upwards])) * volume / np.diff(z)
        if not sinking.sum() > _MIN_NET_FLOW * np.abs(sinking).sum():
            raise InputError(
                "The bed does not drain, so it has no channels. Choose times with --start and --stop."
            )
        solids, flows = volume.sum(axis=0), sinking.sum(axis=0)
        full = np.flatnonzero(solids >= _MIN_SOLID * solids.max())
        outlet = np.flatnonzero((flows >= _MIN_FLOW * np.median(flows[full])) & (flows > 0))[0]
        layers = outlet + np.flatnonzero(flows[outlet : max(outlet, full[-1]) + 1] > 0)
        self.vertical = vertical
        self.z = vertical.height(middles(z)[layers])  # m, the middle of each layer, from the outlet on
        self.span = vertical.heights((z[layers[0]], z[layers[-1] + 1]))  # m: their ends, the lower first
        self.flow = float(np.average(flows[layers], weights=solids[layers]))  # m³/s of solid, in all
        self.radii = np.empty((len(layers), count + 1))  # m: the boundaries, from the inside
        self.solid = np.zeros(count)  # m³ in each channel
        for row, layer in enumerate(layers):
            carried = np.append(0, np.cumsum(np.maximum(sinking[:, layer], 0)))
            held = np.append(0, np.cumsum(volume[:, layer]))
            occupied = np.flatnonzero(volume[:, layer])
            # Within a cell, flow and solid are proportional to area.
            between = np.interp(np.linspace(0, 1, count + 1)[1:-1] * carried[-1], carried, r**2)
            squares = np.r_[r[occupied[0]] ** 2, between, r[occupied[-1] + 1] ** 2]
            self.radii[row] = np.sqrt(squares)
            self.solid += np.diff(np.interp(squares, r**2, held))
        self.transit_times = self.solid * count / self.flow
