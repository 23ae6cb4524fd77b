"""A frozen step as matrices, in SI units. Nothing else in this package reads the engine's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from distsim.comparing.forms import Floats, Matrix, block_matrix
from distsim.engine.engine import Engine
from distsim.fields import Columns
from distsim.hard.methods.contacts import recovery_speed

_POINT_WORDS = 17  # As in points.cpp, and so are the next.
_USED, _BIAS, _FRICTION, _SOFTNESS, _ADHESION = 0, 13, 14, 15, 16
_NORMAL, _ARMS, _GUESS = slice(1, 4), slice(4, 10), slice(10, 13)
_SYMMETRIC = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]  # As in bodies/rotation.h.


class Assembly:
    """A free body has six unknowns: its velocity, then its angular velocity in world axes.

    Cohesion moves the cone's tip, so the unknown impulse includes the adhesion.
    """

    def __init__(self, bodies: Columns, points: Columns) -> None:
        bodies = _take(bodies, np.argsort(bodies["id"]))
        place = np.hstack([points["normal"], points["arms"].reshape(-1, 6)])
        points = _take(points, np.lexsort([*place.T, *points["id"].T[::-1]]))

        axes = _axes(points["normal"])
        body = np.searchsorted(bodies["id"], points["id"]) * points["free"]
        signs, arms = np.array([-1.0, 1.0]), points["arms"]
        lines = np.broadcast_to(axes[:, None], (len(axes), 2, 3, 3))
        turning = np.cross(arms[:, :, None], lines) * bodies["radius"][body][:, :, None, None]
        blocks = np.concatenate([lines, turning], axis=3) * (signs * points["free"])[:, :, None, None]
        rows = np.repeat(np.arange(3 * len(axes)).reshape(-1, 3), 2, axis=0)
        columns = 6 * body.reshape(-1, 1) + np.arange(6)
        shape = 3 * len(axes), 6 * len(bodies["id"])
        self.H = block_matrix(blocks.reshape(-1, 3, 6), rows, columns, shape).T

        given = points["motion"][..., :3] + np.cross(points["motion"][..., 3:], arms)
        driven = (given * (signs * ~points["free"])[..., None]).sum(axis=1)
        bias = points["bias"] - points["softness"] * points["adhesion"]
        adhesion = _along_normals(points["adhesion"]).ravel()
        self.mobility = bodies["mobility"]  # (bodies, 6, 6): inverse masses
        # With the adhesion as the only impulse.
        self.velocity = bodies["velocity"].ravel() - _block_diagonal(self.mobility) @ (self.H @ adhesion)
        self.mu = points["friction"]
        self.w = (np.einsum("cij,cj->ci", axes, driven) + _along_normals(bias)).ravel()
        self.softness = points["softness"]  # Compliance, as a mobility along each normal.
        self.guess = np.einsum("cij,cj->ci", axes, points["guess"]).ravel() + adhesion
        self.labels = {"bodies": bodies["id"], "contacts": points["id"], "axes": axes}

    def local_form(self) -> tuple[Matrix, Floats]:
        """W and q."""
        delassus = self.H.T @ _block_diagonal(self.mobility) @ self.H
        delassus += sparse.diags(_along_normals(self.softness).ravel())
        return sparse.csr_array(delassus), self.H.T @ self.velocity + self.w

    def global_form(self) -> tuple[Matrix, Floats]:
        """M and f. It has no place for the softness."""
        # In a planar scene no body can turn about two of the axes, and no contact asks it to.
        diagonal = self.mobility.diagonal(axis1=1, axis2=2)
        locked = (diagonal == 0) * diagonal[:, 3:].max(axis=1, keepdims=True)
        inverse = np.linalg.inv(self.mobility + locked[:, None] * np.eye(6))
        mass = _block_diagonal((inverse + inverse.swapaxes(1, 2)) / 2)
        return mass, mass @ self.velocity


def assemble(engine: Engine) -> Assembly | None:
    """Collective. The coming step, on rank 0 alone, in an order that no rank count changes."""
    world = engine.model.world
    shares = _free_bodies(engine), _points(engine)
    bodies, points = (world.route(share, np.zeros(len(share["id"]), np.int64)) for share in shares)
    return None if world.rank else Assembly(bodies, points)


def _free_bodies(engine: Engine) -> Columns:
    model, bodies, graph = engine.model, engine.bodies, engine.contacts.graph
    own = slice(bodies.first_counted, bodies.count)
    download = model.device.download
    motion, radius = download(graph.slots.motion[own]).astype(np.float64), download(bodies.radius[own])
    mobility = np.zeros((len(motion), 6, 6))
    mobility[:, :3, :3] = motion[:, 6, None, None] * np.eye(3)
    if model.laws.manifolds:
        mobility[:, 3:, 3:] = download(graph.slots.inertia[own])[:, _SYMMETRIC]
    else:
        mobility[:, 3:, 3:] = motion[:, 7, None, None] * np.eye(3)
    mobility[:, 3:, 3:] /= radius[:, None, None] ** 2
    columns = {
        "id": download(bodies.id[own]),
        "radius": radius,
        "velocity": np.hstack([motion[:, :3], motion[:, 3:6] / radius[:, None]]),
        "mobility": mobility / model.scales.mass,
    }
    return _take(columns, np.flatnonzero(motion[:, 6] > 0))


def _points(engine: Engine) -> Columns:
    model, graph, step = engine.model, engine.contacts.graph, engine.clock.step
    device, rows, mass = model.device, graph.rows, model.scales.mass
    row_of_pair = device.download(rows.row_of_pair)
    used = row_of_pair[row_of_pair > 0]
    slots = device.xp.empty((len(used), 2), np.int32)
    described = device.xp.empty((len(used), model.laws.points, _POINT_WORDS), np.float64)
    inputs = device.upload(used), rows.ends, rows.geometry, rows.carried, step, recovery_speed(model)
    model.kernels("comparing/points.cpp").describe(len(used), *inputs, slots, described)
    row, point = np.nonzero(device.download(described)[..., _USED])
    words, ends = device.download(described)[row, point], device.download(slots)[row]
    ids = graph.walls.name_walls(device.download(graph.slots.tag)[ends, 0].astype(np.int64))
    motion = device.download(graph.slots.motion)[ends].astype(np.float64)
    return {
        "id": ids,
        "free": (motion[..., 6] > 0) & (ids >= 0),
        "motion": motion[..., :6],
        "normal": words[:, _NORMAL],
        "arms": words[:, _ARMS].reshape(-1, 2, 3),
        "guess": words[:, _GUESS] * (mass * step / engine.memory.last_step),
        "bias": words[:, _BIAS],
        "friction": words[:, _FRICTION],
        "softness": words[:, _SOFTNESS] / mass,
        "adhesion": words[:, _ADHESION] * mass,
    }


def _axes(normal: Floats) -> Floats:
    """For each contact, its normal and two tangents as rows."""
    normal = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    tangent = np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)])
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
    return np.stack([normal, tangent, np.cross(normal, tangent)], axis=1)


def _along_normals(values: Floats) -> Floats:
    return np.outer(values, [1.0, 0, 0])


def _block_diagonal(blocks: NDArray[Any]) -> Matrix:
    places = np.arange(6 * len(blocks)).reshape(-1, 6)
    return block_matrix(blocks, places, places, (places.size, places.size))


def _take(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
