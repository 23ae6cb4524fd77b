import numpy as np
import pytest
from fill_scenes import box, fill, place, scene_of
from scipy import stats

from distsim.feed.batches import graded_radii
from distsim.feed.flow.inlets import draw_radii
from distsim.scene import ParticleFill, Scene
from distsim.scene.sizes import size_range

HALF_EACH = {"sizes": ["2 mm", "4 mm"], "fractions": [0.5, 0.5], "by": "mass"}
SIEVE = {"sieve": [4, 2, 1.5, 1], "passing": [100, 70, 10, 0]}


def parsed(diameter):
    return ParticleFill(**fill(box(1, 1, 1), 1, diameter)).diameter


def test_half_each_by_mass_is_8000_and_1000():
    radius = place(scene_of(fill(box(0.08, 0.08, 0.08), 9000, HALF_EACH))).radius
    assert [values.tolist() for values in np.unique(radius, return_counts=True)] == [
        [0.001, 0.002],
        [8000, 1000],
    ]


@pytest.mark.parametrize("by", ["number", "mass"])
@pytest.mark.parametrize(
    ("table", "cumulative"),
    [
        ({"uniform": [1, 3]}, stats.uniform(1, 2).cdf),
        ({"normal": 3, "deviation": 0.4}, stats.truncnorm(-3, 3, 3, 0.4).cdf),
        ({"normal": 3, "deviation": 2, "limits": [2, 5]}, stats.truncnorm(-0.5, 1, 3, 2).cdf),
        (
            {"lognormal": 2, "geometric_deviation": 1.2},
            lambda d: stats.truncnorm(-3, 3).cdf(np.log(d / 2) / np.log(1.2)),
        ),
        (SIEVE, lambda d: np.interp(d, [1, 1.5, 2, 4], [0, 0.1, 0.7, 1])),
    ],
)
def test_sizes_follow_their_formula(table, cumulative, by):
    diameter, ids = parsed(table | {"by": by}), np.arange(50_000)
    # Independent draws would be out by about 0.004, and by more in mass.
    for radii, error in (
        (graded_radii(diameter, len(ids), ids), 3e-4),
        (draw_radii(diameter, 7, ids + 10**6), 1.5e-3),
    ):
        sizes = np.sort(2 * radii)
        weight = sizes**3 if by == "mass" else np.ones(len(sizes))
        assert np.abs((np.cumsum(weight) - weight / 2) / weight.sum() - cumulative(sizes)).max() < error


def test_a_sieve_curve_is_by_mass_unless_stated():
    assert (parsed(SIEVE).by, parsed({"uniform": [1, 2]}).by) == ("mass", "number")


def test_the_typical_size_has_the_mean_volume():
    assert size_range(0.06) == (0.06, 0.06, 0.06)
    assert size_range(parsed({"uniform": [1, 3]})) == pytest.approx((1, 10 ** (1 / 3), 3))
    assert size_range(parsed(HALF_EACH)) == pytest.approx((0.002, 0.002 * (16 / 9) ** (1 / 3), 0.004))


def test_a_drawn_size_depends_on_seed_and_id_alone():
    diameter, ids = parsed(SIEVE), np.arange(100)
    np.testing.assert_array_equal(draw_radii(diameter, 3, ids)[::-7], draw_radii(diameter, 3, ids[::-7]))
    assert (draw_radii(diameter, 3, ids) != draw_radii(diameter, 2**63 - 1, ids)).all()


@pytest.mark.parametrize("diameter", [0.004, HALF_EACH, {"sieve": ["2 mm", "6 mm"], "passing": [0, 1]}])
def test_a_mass_is_met_to_within_one_sphere(diameter):
    scene = scene_of({"region": box(0.08, 0.08, 0.08), "mass": "100 g", "diameter": diameter})
    mass = place(scene).mass
    assert abs(mass.sum() - 0.1) < mass.max()
    assert Scene.from_json(scene.to_json()) == scene
    denser = scene_of(*scene.particles, materials={"glass": {"density": 5000, "friction": 0}})
    assert denser.particles[0].count == pytest.approx(len(mass) / 2, abs=1)
