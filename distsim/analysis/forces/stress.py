"""A region's mean stress, from the forces on its bodies."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.beds import is_grain
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Contacts, Frame
from distsim.analysis.periodic import shortest, with_images
from distsim.analysis.regions import Region, corners
from distsim.analysis.vertical import Upright
from distsim.analysis.voids import measure
from distsim.analysis.volumes import Indices

NO_FORCES = "Forces need snapshots from a run with output.contacts = true."


def present_contacts(frame: Frame) -> Contacts | None:
    """Without those of the bodies that an outlet has just taken."""
    if (contacts := frame.contacts) is None:
        return None
    kept = np.isin(contacts.first, frame.id) & ((contacts.second < 0) | np.isin(contacts.second, frame.id))
    return contacts if kept.all() else Contacts(**{name: rows[kept] for name, rows in vars(contacts).items()})


def rows_of(frame: Frame, ids: NDArray[np.int64]) -> Indices:
    return np.searchsorted(frame.id, ids)


def centred_in(frame: Frame, region: Region) -> NDArray[np.bool_]:
    """The grains that have their centre, or an image of it, in the region."""
    position, rows = with_images(frame, *corners(region))
    z, inside = position[:, 2], np.zeros(len(frame), np.bool_)
    inside[rows[(region.side_distance(position) == 0) & (z >= region.z[0]) & (z < region.z[1])]] = True
    return inside & is_grain(frame)


def mean_stress(frame: Upright, contacts: Contacts, region: Region, inside: NDArray[np.bool_]) -> Floats:
    """The mean stress within the bodies `inside`, times the solid fraction: Pa, in the scene's axes.

    Compression is positive. Dividing by the region's own volume instead would be off by up to a layer
    of bodies at each face.
    """
    paired = contacts.second >= 0
    rows = rows_of(frame, np.concatenate([contacts.first, contacts.second[paired]]))
    kept = inside[rows]
    point = np.concatenate([contacts.point, contacts.point[paired]])[kept]
    force = np.concatenate([-contacts.force, contacts.force[paired]])[kept]
    moment = np.einsum("ni,nj->ij", shortest(frame, frame.position[rows[kept]] - point), force)
    solid_fraction = measure(frame, region).packing
    stress: Floats = (moment + moment.T) / 2 * solid_fraction / frame.volume[inside].sum()
    return frame.vertical.scene_vectors(frame.vertical.scene_vectors(stress).T)
