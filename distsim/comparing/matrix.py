"""The methods' `Problem` on an assembled matrix: one CPU core, in float64."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from distsim.backend.cpu import CpuDevice
from distsim.comparing.forms import Floats, LocalForm
from distsim.hard.methods.problem import Residual, Sweep


class MatrixProblem:
    """A vector is flat, with a normal and two tangential entries for each contact."""

    def __init__(self, form: LocalForm, relaxed: bool, warm: bool, mean_diagonal: bool = False) -> None:
        self.W, self.q, self.mu = form.W, form.q, form.mu
        self._start = form.guess if warm and form.guess is not None else np.zeros_like(form.q)
        self._relaxed, self.device = int(relaxed), CpuDevice(1)
        self._kernels = self.device.load("comparing/matrix.cpp")
        self._rows = form.W.indptr.astype(np.int64), form.W.indices.astype(np.int32), form.W.data
        self._contacts = _describe_contacts(form, relaxed, mean_diagonal)
        self._masses = self._contacts[:, [0, 1, 1]].ravel()

    @property
    def start(self) -> Floats:
        return self._start.copy()

    def apply(self, x: Floats) -> Floats:
        return np.asarray(self.W @ x)

    def velocity(self, x: Floats) -> Floats:
        return self.apply(x) + self.q

    def precondition(self, velocity: Floats) -> Floats:
        return velocity * self._masses

    def project(self, x: Floats, velocity: Floats, length: float) -> Floats:
        projected, vectors = np.empty_like(self.q), (self._checked(x), self._checked(velocity))
        self._kernels.project(len(self.mu), self._contacts, *vectors, length, self._relaxed, projected)
        return projected

    def dot(self, x: Floats, y: Floats) -> float:
        return float(np.einsum("i,i", x, y))  # BLAS would start threads.

    def sweeps(self, x: Floats, plan: Iterable[Sweep]) -> Iterator[Floats]:
        forward, random = np.arange(len(self.mu), dtype=np.int64), np.random.default_rng(0)
        before = x = self._checked(x)
        orders = {"forward": forward, "backward": forward[::-1].copy()}
        for sweep in plan:
            before, x = x, x + (x - before) * sweep.momentum if sweep.momentum else x.copy()
            order = random.permutation(forward) if sweep.order == "random" else orders[sweep.order]
            law = self._contacts, sweep.omega, sweep.smoothing, self._relaxed
            self._kernels.sweep(1, len(order), order, *self._rows, self.q, *law, x)
            yield x

    def residual(self, x: Floats) -> Residual:
        error = (x - self.project(x, self.velocity(x), 1.0)) / self._masses
        squares = np.square(error).reshape(-1, 3).sum(axis=1)
        return Residual(math.sqrt(squares.max()), math.sqrt(squares.mean()))

    @np.errstate(all="ignore")
    def merit(self, x: Floats) -> float:
        """FCLib's first merit function: Coulomb's natural map with a step of 1, over 1 + √|q|."""
        velocity, unit = self.velocity(x), np.zeros_like(self._contacts)
        velocity[::3] += self.mu * np.hypot(velocity[1::3], velocity[2::3])
        unit[:, :2], unit[:, -1], projected = 1, self.mu, np.empty_like(self.q)
        self._kernels.project(len(self.mu), unit, self._checked(x), velocity, 1.0, 1, projected)
        return float(np.linalg.norm(x - projected) / (1 + math.sqrt(np.linalg.norm(self.q))))

    def _checked(self, vector: Floats) -> Floats:
        """A kernel would read past the end of a user's short vector."""
        if np.shape(vector) != self.q.shape:
            raise ValueError(f"a vector has the shape {np.shape(vector)}, not {self.q.shape}")
        return np.ascontiguousarray(vector, np.float64)


def _describe_contacts(form: LocalForm, relaxed: bool, mean_diagonal: bool) -> Floats:
    """The words of matrix.cpp. As in the engine, the tangential mass is the least in any direction."""
    diagonal, below, further = (form.W.diagonal(-offset) for offset in range(3))
    normal, first, second = diagonal.reshape(-1, 3).T
    tangent = (first + second) / 2 + np.hypot((first - second) / 2, below[1::3])
    coupling = np.column_stack([below[::3], further[::3]])
    mobility = np.column_stack([normal, tangent]) + relaxed * np.hypot(*coupling.T)[:, None]
    if mean_diagonal:
        mobility[:] = (normal + first + second)[:, None] / 3
    # A direction in which nothing can move takes any step.
    mobility[mobility <= 1e-30 * mobility.max()] = mobility.max()
    return np.column_stack([1 / mobility, coupling, form.mu])
