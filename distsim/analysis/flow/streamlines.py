"""Paths along a steady velocity field in a plane."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats

_STEPS_IN_A_CELL = 4


@dataclass(frozen=True, eq=False)
class Streamline:
    points: Floats  # (n, 2), m: across, and along the vertical
    time: float  # s that the mean flow takes along it


def trace(
    across: Floats, z: Floats, velocity: Floats, seeds: Floats, slowest: float, is_radial: bool
) -> list[Streamline]:
    """Follow each seed until it leaves the bed, stalls or closes a loop. `velocity` is NaN in empty cells."""
    from scipy.ndimage import distance_transform_edt, map_coordinates

    low, size = np.array([across[0], z[0]]), np.array([across[1] - across[0], z[1] - z[0]])
    filled = np.isfinite(velocity[..., 0])
    # Empty cells take their nearest neighbour's value, so that the bed's edge does not seem to slow.
    extended = velocity[tuple(distance_transform_edt(~filled, return_distances=False, return_indices=True))]

    def velocity_at(points: Floats) -> tuple[Floats, Floats]:
        cells = ((points - low) / size - 0.5).T
        value = np.stack([map_coordinates(extended[..., k], cells, order=1, mode="nearest") for k in (0, 1)])
        if is_radial and not across[0]:  # Nothing flows through the axis.
            value[0] *= np.clip(2 * points[:, 0] / size[0], 0, 1)
        return value.T, np.maximum(np.hypot(*value), 1e-300)

    step = size.min() / _STEPS_IN_A_CELL
    path, lengths, time = [seeds], np.ones(len(seeds), int), np.zeros(len(seeds))
    active, turned = np.ones(len(seeds), np.bool_), np.zeros(len(seeds))
    direction = velocity_at(seeds)[0] @ [1, 1j]
    for _ in range(int(4 * (np.ptp(across) + np.ptp(z)) / step)):
        heading, speed = velocity_at(path[-1])
        heading, speed = velocity_at(path[-1] + step / 2 * heading / speed[:, None])
        points = path[-1] + step * heading / speed[:, None]
        cell = np.floor((points - low) / size).astype(int)
        within = np.clip(cell, 0, np.subtract(filled.shape, 1))
        # A measured eddy spirals slightly, so a loop ends with a full turn rather than back at its seed.
        before, direction = direction, heading @ [1, 1j]
        turned += np.angle(direction * before.conj())
        active &= (cell == within).all(axis=1) & filled[tuple(within.T)] & (speed > slowest)
        active &= np.abs(turned) < 2 * np.pi
        if not active.any():
            break
        path.append(np.where(active[:, None], points, path[-1]))
        lengths += active
        time[active] += step / speed[active]
    paths = np.stack(path, axis=1)
    return [Streamline(paths[k, :n], float(time[k])) for k, n in enumerate(lengths) if n > 1]
