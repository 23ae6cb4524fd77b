"""The `diameter` key: one length, or a table that gives a distribution."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, ValidationError, model_validator

from distsim.scene import units
from distsim.scene.problems import KeyProblem, at_key, suggest
from distsim.scene.section import Section, keys_of, picked_by
from distsim.scene.values import Choice, Coefficient, File, LengthUnit, Size, list_of, such_that

_CLASSES = 1024  # Across a distribution's range, in equal ratios.
_DEVIATIONS = 3.0  # Where a bell curve is cut off unless it has limits.
_WIDEST_RATIO = 1e4

_Classes = list[tuple[float, float, float]]  # The least and greatest diameter, and the share between.
_USABLE_RANGE = such_that(
    lambda ends: ends[0] < ends[1] <= _WIDEST_RATIO * ends[0],
    "runs from {0[0]:g} to {0[1]:g} m. Give [least, greatest], in a ratio of up to 10,000.",
)
_Sizes = Annotated[tuple[Size, ...], list_of('a list such as ["2 mm", "4 mm"]', or_empty=False)]
_Range = Annotated[tuple[Size, Size], list_of('a list such as ["2 mm", "4 mm"]', 2), _USABLE_RANGE]
_Shares = Annotated[tuple[Coefficient, ...], list_of("a list such as [0, 0.4, 1]", or_empty=False)]
_Ratio = Annotated[
    Coefficient,
    such_that(lambda ratio: ratio > 1, "must be above 1. It is d84 / d50, or exp(σ) of the logarithm."),
]
_Basis = Choice[Literal["number", "mass"]]


class _Distribution(Section):
    by: _Basis = Field(default="number", description='Whether shares are of the "number" or the "mass".')

    def classes(self) -> _Classes:
        """Narrow classes of size, in rising order."""
        raise NotImplementedError


class SizeList(_Distribution):
    """A few sizes, each with its share."""

    sizes: _Sizes = Field(description="The diameters, m.")
    fractions: _Shares = Field(description="The share of each size, such as [0.5, 0.5].")

    def classes(self) -> _Classes:
        return sorted(zip(self.sizes, self.sizes, self.fractions, strict=True))

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_one_each("fractions", self.fractions, self.sizes)
        total = sum(self.fractions)
        if not any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)):
            raise KeyProblem(("fractions",), f"add up to {total:g}. Make them add up to 1, or to 100.")
        return self


class UniformSizes(_Distribution):
    """Equal shares in equal intervals of diameter."""

    uniform: _Range = Field(description="The least and greatest diameter, m.")

    def classes(self) -> _Classes:
        return _divide(*self.uniform, lambda size: size)


class _BellCurve(_Distribution):
    limits: _Range | None = Field(
        default=None, description="The least and greatest diameter, m. Three deviations out if left out."
    )

    def classes(self) -> _Classes:
        return _divide(*self._ends(), lambda size: math.erf(self._z_score(size) / math.sqrt(2)))

    def _ends(self) -> tuple[float, float]:
        return self.limits or (self._size_at(-_DEVIATIONS), self._size_at(_DEVIATIONS))

    def _z_score(self, size: float) -> float:
        raise NotImplementedError

    def _size_at(self, score: float) -> float:
        raise NotImplementedError

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        low, high = self._ends()
        if low <= 0:
            message = "missing, and three deviations below the mean is no size. Add [least, greatest]."
            raise KeyProblem(("limits",), message)
        at_key("limits", _USABLE_RANGE.func, (low, high))
        if self._z_score(low) > 5 or self._z_score(high) < -5:
            raise KeyProblem(("limits",), "lie over five deviations from the middle. Check their unit.")
        return self


class NormalSizes(_BellCurve):
    """A bell curve in the diameter."""

    normal: Size = Field(description="The mean diameter, m.")
    deviation: Size = Field(description="The standard deviation, m.")

    def _z_score(self, size: float) -> float:
        return (size - self.normal) / self.deviation

    def _size_at(self, score: float) -> float:
        return self.normal + score * self.deviation


class LognormalSizes(_BellCurve):
    """A bell curve in the logarithm of the diameter."""

    lognormal: Size = Field(description="The median diameter, m.")
    geometric_deviation: _Ratio = Field(description="The ratio d84 / d50, above 1.")

    def _z_score(self, size: float) -> float:
        return math.log(size / self.lognormal) / math.log(self.geometric_deviation)

    def _size_at(self, score: float) -> float:
        return self.lognormal * math.pow(self.geometric_deviation, score)


class SieveCurve(_Distribution):
    """The share that passes each sieve, with straight lines between."""

    by: _Basis = Field(default="mass", description='Whether shares are of the "mass" or the "number".')
    sieve: _Sizes = Field(description="The openings, m.")
    passing: _Shares = Field(description="The share that passes each opening, from 0 to 1 or to 100.")

    _file: Path | None = PrivateAttr(default=None)  # That it was read from.

    def classes(self) -> _Classes:
        points = sorted(zip(self.sieve, self.passing, strict=True))
        return [
            (start, end, (above - below) * share)
            for (low, below), (high, above) in pairwise(points)
            for start, end, share in _divide(low, high, lambda size: size, _CLASSES // 4)
        ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_one_each("passing", self.passing, self.sieve)
        shares = [share for _, share in sorted(zip(self.sieve, self.passing, strict=True))]
        if shares != sorted(shares):
            message = "falls as the sieve widens. Give the total that passes each, not what it retains."
            raise KeyProblem(("passing",), message)
        if shares[0] != 0:
            message = f"starts at {shares[0]:g}, which leaves the fines unknown. Add a sieve that passes 0."
            raise KeyProblem(("passing",), message)
        if shares[-1] not in (1, 100):
            message = f"ends at {shares[-1]:g}. Add a sieve that passes everything: 1, or 100 in percent."
            raise KeyProblem(("passing",), message)
        return self


class SieveFile(_Distribution):
    """A sieve curve from a table."""

    by: _Basis = Field(default="mass", description='Whether shares are of the "mass" or the "number".')
    sieve: File = Field(description="A CSV file of openings and shares, relative to the scene file.")
    unit: LengthUnit | None = Field(
        default=None, description='The unit of the openings, such as "mm". That in the file if left out.'
    )

    def curve(self) -> SieveCurve:
        """The scene keeps this in the file's place, so that it stands without the file."""
        from distsim.scene.sieve_file import read_sieving

        sieving = at_key("sieve", read_sieving, self.sieve, self.unit)
        by: _Basis = "number" if sieving.by_number and "by" not in self.model_fields_set else self.by
        try:
            curve = SieveCurve(sieve=tuple(sieving.openings), passing=tuple(sieving.passing), by=by)
        except ValidationError:
            message = f"{self.sieve}: an opening is out of range. Check its unit."
            raise KeyProblem(("sieve",), message) from None
        curve._file = self.sieve
        return curve


def _check_one_each(key: str, shares: tuple[float, ...], sizes: tuple[float, ...]) -> None:
    if len(shares) != len(sizes):
        raise KeyProblem((key,), f"has {len(shares)} values for {len(sizes)} sizes. Give one for each.")


def _divide(low: float, high: float, below: Callable[[float], float], count: int = _CLASSES) -> _Classes:
    """Classes with shares that add up to 1. `below` is any multiple of the cumulative share."""
    if low == high:
        return [(low, high, 1.0)]
    edges = [min(low * math.pow(high / low, k / count), high) for k in range(count)] + [high]
    whole = below(high) - below(low)
    return [(start, end, (below(end) - below(start)) / whole) for start, end in pairwise(edges)]


_KINDS = {"sizes": SizeList, "uniform": UniformSizes, "normal": NormalSizes}
_KINDS |= {"lognormal": LognormalSizes, "sieve": SieveCurve}


def _one_kind(value: Any) -> Any:
    if isinstance(value, str) and value.lower().endswith(".csv"):
        raise ValueError(f"is a file. For a sieve curve, write {{ sieve = {units.shown(value)} }}.")
    if isinstance(value, Mapping) and sum(kind in value for kind in _KINDS) != 1:
        unknown = next((key for key in value if key not in _KINDS and key != "by"), "")
        advice = suggest(unknown, _KINDS, "kinds") if not value.keys() & _KINDS else "Keep one."
        advice = 'For a CSV file, write { sieve = "name.csv" }.' if "file" in value else advice
        raise ValueError(f"must be a length, or a table with exactly one kind of distribution. {advice}")
    return value


def _kind(value: Any) -> object:
    keys = keys_of(value)
    if isinstance(keys.get("sieve"), str | Path):
        return SieveFile
    return next((kind for key, kind in _KINDS.items() if key in keys), Size)


Diameter = Annotated[
    Size | SizeList | UniformSizes | NormalSizes | LognormalSizes | SieveCurve | SieveFile,
    picked_by(_kind),
    BeforeValidator(_one_kind),
    AfterValidator(lambda value: value.curve() if isinstance(value, SieveFile) else value),
]


@dataclass(frozen=True)
class NumberCurve:
    """Any distribution by number, as classes that are each uniform."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    below: NDArray[np.float64]  # The share before each class, and then 1.
    mean_cube: float

    def quantile(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """The diameters below which these shares, each in [0, 1), of the spheres lie."""
        k = np.searchsorted(self.below, shares, side="right") - 1
        within = (shares - self.below[k]) / (self.below[k + 1] - self.below[k])
        return np.minimum(self.low[k] + within * (self.high[k] - self.low[k]), self.high[k])


@lru_cache(maxsize=256)
def number_curve(diameter: Diameter) -> NumberCurve:
    given = diameter if isinstance(diameter, _Distribution) else SizeList(sizes=(diameter,), fractions=(1,))
    low, high, share = np.array([row for row in given.classes() if row[2] > 0]).T
    cube = (low + high) * (low * low + high * high) / 4
    number = share / cube if given.by == "mass" else share
    below = np.concatenate([[0.0], np.cumsum(number)])
    return NumberCurve(low, high, below / below[-1], math.fsum(number * cube) / float(below[-1]))


def size_range(diameter: Diameter) -> tuple[float, float, float]:
    """The smallest, typical and largest diameter. A sphere of the typical one has the mean volume."""
    curve = number_curve(diameter)
    low, high = float(curve.low[0]), float(curve.high[-1])
    return low, min(max(math.cbrt(curve.mean_cube), low), high), high


def mean_volume(diameter: Diameter) -> float:
    return math.pi / 6 * number_curve(diameter).mean_cube
