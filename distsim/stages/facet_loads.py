"""The impulses that each facet of the walls takes, summed exactly. A rank holds only those that it loads."""

import math
import zlib

import numpy as np

from distsim.backend.device import Array
from distsim.backend.tally import from_fixed, to_fixed
from distsim.bodies.model import Model
from distsim.errors import InputError
from distsim.fields import Columns, joined
from distsim.files.facet_sums import SUMS, FacetSums
from distsim.scene.geometry.wall_facets import GRID_WORDS, INDEX_BITS, MOST_CELLS, grid_of
from distsim.stages.stage import SavedState, Stage, StepState
from distsim.stages.wall_loads import carry
from distsim.stages.wear import wear_unit

_WIDTHS = [math.prod(field.shape) for field in SUMS]
_NO_FACET = -1
_MOST_TERMS = 2**30  # A fine word overflows after 2³¹.
_FULLEST = 0.75  # The table's share that a step may leave in use.
_USUAL_SIZE, _LEAST_SIZE = 3.0, 0.1  # diameters
_MOST_USUAL_CELLS = 50_000


class SumFacetLoads(Stage):
    reads = "bodies.position", "rows.geometry", "rows.impulse"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        model, scene = self.model, self.model.scene
        switches = model.switches | {
            "WITH_MESHES": any(wall.shape in ("box", "mesh") for wall in scene.walls)
        }
        self._add = model.device.load("stages/facet_loads.cpp", switches).add_facet_loads
        self._size, self._since = _cell_size(model), self.clock.time
        words = [grid_of(wall, self._size, scene.domain.periodic).words for wall in scene.walls]
        self._grids = model.device.upload(np.array(words).reshape(-1, GRID_WORDS))
        shapes = (
            zlib.crc32(np.array(grid, np.float32).tobytes() + getattr(wall, "digest", "").encode())
            for wall, grid in zip(scene.walls, words, strict=True)
        )
        self._basis = [self._size, model.scales.mass, *shapes]  # What the sums' meaning depends on.
        self._clear(0)
        self._on_host = self._on_device()  # What the table held before it was last cleared.

    def run(self) -> None:
        rows, link, walls = self.graph.rows, self.graph.proxies.link, self.graph.walls
        terms = len(link) * self.model.laws.points
        needed = int(self.model.device.download(self._used)[0]) + terms
        if needed > _FULLEST * len(self._keys) or self._terms > _MOST_TERMS:
            self._on_host = self._own()
            self._clear(max(2 * needed, len(self._keys)))
        self._terms += terms
        contacts = link, rows.pair_of_proxy, rows.row_of_pair, rows.geometry, rows.carried
        nearby, facets, _, _, *shapes = walls.facets()
        near = *self.graph.faced_spheres, nearby, facets, *shapes, walls.triangle_numbers
        table = len(self._keys) - 1, self._keys, self._sums, self._used
        self._add(len(link), *contacts, *near, self._grids, len(self._grids), *self._shares(), *table)

    def _shares(self) -> tuple[Array, float]:
        """What each point wears off, and how many of the last steps this one stands for."""
        state = self.state
        points = self.graph.proxies.count * self.model.laws.points * self.model.scene.has_wear
        worn = self.model.device.filled("worn", points, np.float64) if state.worn is None else state.worn
        return worn, state.stands_for

    def save(self, saved: SavedState) -> None:
        saved.values["facet_loads"] = {
            "since": self._since,
            "basis": self._basis,
            "wear": wear_unit(self.model),
        }
        saved.tables["facet_loads"] = self._share()

    def restore(self, saved: SavedState) -> None:
        """If the scene has changed any facets, or only now asks for them, the loads' sums begin here.

        Only a wall whose own facets have changed loses its wear.
        """
        if not (values := saved.values.get("facet_loads")) or values["basis"][:2] != self._basis[:2]:
            return
        rows, same = saved.tables["facet_loads"], np.equal(values["basis"][2:], self._basis[2:])
        self._on_host = {
            name: column[same[rows["key"] >> 2 * INDEX_BITS + 1]] for name, column in rows.items()
        }
        if same.all():
            self._since = values["since"]
        else:
            self._on_host["sums"][:, :-1] = 0
        if values["wear"] and (ratio := values["wear"] / (wear_unit(self.model) or values["wear"])) != 1:
            wear = self._on_host["sums"][:, -1]
            wear[...] = to_fixed(from_fixed(wear) * ratio)

    def take(self, keep: bool = False) -> FacetSums:
        """This rank's share of the sums since the last call without `keep`."""
        share, since = self._share(), self._since
        if not keep:
            self._clear(len(self._keys))
            self._since, worn = self.clock.time, share["sums"][:, -1].any(axis=1)
            self._on_host = {name: rows[worn] for name, rows in share.items()}
            self._on_host["sums"][:, :-1] = 0
        wall, facet = np.divmod(share["key"], 1 << 2 * INDEX_BITS)
        rows = {"wall": wall >> 1, "turns": wall & 1, "facet": facet}
        sums = np.split(from_fixed(share["sums"]) * self.model.scales.mass, np.cumsum(_WIDTHS)[:-1], axis=1)
        rows |= {field.name: part.reshape(-1, *field.shape) for field, part in zip(SUMS, sums, strict=True)}
        rows["wear"] *= wear_unit(self.model) / self.model.scales.mass
        return FacetSums(float(since), self._size, rows)

    def _clear(self, places: int) -> None:
        xp, places = self.model.device.xp, 1 << max(places - 1, 1).bit_length()
        self._keys, self._used = xp.full(places, _NO_FACET, np.int64), xp.zeros(1, np.int64)
        self._sums, self._terms = xp.zeros((places, sum(_WIDTHS), 2), np.int64), 0

    def _on_device(self) -> Columns:
        table = self.model.device.download_all({"key": self._keys, "sums": self._sums})
        return {name: column[table["key"] != _NO_FACET] for name, column in table.items()}

    def _own(self) -> Columns:
        return _added(joined([self._on_host, self._on_device()]))

    def _share(self) -> Columns:
        """The sums over all ranks, each on one of them."""
        own, world = self._own(), self.model.world
        return _added(world.route(own, own["key"] % world.size))


def _added(rows: Columns) -> Columns:
    """One row for each key, in the one form that no order of adding can change."""
    keys, place = np.unique(rows["key"], return_inverse=True)
    sums = np.zeros((len(keys), *rows["sums"].shape[1:]), np.int64)
    np.add.at(sums, place, rows["sums"])
    carry(sums)
    return {"key": keys, "sums": sums}


def _cell_size(model: Model) -> float:
    scene, diameter = model.scene, model.scales.first_diameter or model.scales.diameter

    def cells(size: float) -> float:
        return sum(grid_of(wall, size, scene.domain.periodic).cells for wall in scene.walls)

    if (size := scene.output.facet_size) is None:
        size = _USUAL_SIZE * diameter
        while cells(size) > _MOST_USUAL_CELLS + 6 * len(scene.walls):
            size *= 1.25
    elif size < _LEAST_SIZE * diameter or cells(size) > MOST_CELLS:
        raise InputError(
            f"{scene.origin}: output.facet_size is {size:g} m, which is under a tenth of a diameter "
            f"({diameter:.3g} m) or makes over {MOST_CELLS:,} facets. Give a larger one, or leave it out."
        )
    return size
