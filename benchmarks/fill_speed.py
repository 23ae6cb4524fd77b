"""Processor time to place fills, or to refuse them: python benchmarks/fill_speed.py [NAME...]"""

import math
import sys
import time
from typing import Any

from distsim.errors import InputError
from distsim.feed.initial import initial_state
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.particles import ParticleFill
from distsim.scene.sizes import mean_volume

MILLION = 1_000_000
TWO_SIZES = {"sizes": [1, 2], "fractions": [0.5, 0.5], "by": "mass"}

# The count, diameter and solid fraction of a fill of a cube, and its other keys.
CASES: dict[str, tuple[int, Any, float, dict[str, Any]]] = {
    "loose": (MILLION, 1, 0.27, {}),
    "periodic": (MILLION, 1, 0.27, {"periodic": True}),
    "dense": (MILLION, 1, 0.55, {}),
    "fcc": (MILLION, 1, 0.7, {"lattice": "fcc"}),
    "lognormal": (MILLION, {"lognormal": 1, "geometric_deviation": 1.3}, 0.3, {}),
    "ratio-20": (MILLION, {"sizes": [1, 20], "fractions": [0.5, 0.5], "by": "mass"}, 0.3, {}),
    "ratio-20-tenth": (MILLION // 10, {"sizes": [1, 20], "fractions": [0.5, 0.5], "by": "mass"}, 0.3, {}),
    "sieve-20": (MILLION, {"sieve": [1, 20], "passing": [0, 1]}, 0.3, {}),
    "relaxed": (116_000, TWO_SIZES, 0.5, {}),
    "too-dense": (189_000, TWO_SIZES, 0.63, {}),
}


def cube(count: int, diameter: Any, fraction: float, keys: dict[str, Any]) -> Scene:
    def fill(side: float) -> dict[str, Any]:
        region = {"shape": "box", "min": [0, 0, 0], "max": [side] * 3}
        return {"count": count, "diameter": diameter, "region": region, "lattice": keys.get("lattice")}

    side = math.cbrt(count * mean_volume(ParticleFill(**fill(1)).diameter) / fraction)
    return Scene(
        time={"end": 0},
        domain={"periodic": dict.fromkeys("xyz" if keys.get("periodic") else "", (0, side))},
        materials={"glass": {"density": 2500, "friction": 0.3}},
        particles=[fill(side)],
    )


def main() -> None:
    initial_state(cube(10, 1, 0.1, {}), World())  # Compiles the kernels.
    for name in sys.argv[1:] or CASES:
        scene, start = cube(*CASES[name]), time.process_time()
        try:
            outcome = f"{len(initial_state(scene, World()).bodies):,} placed"
        except InputError:
            outcome = "refused"
        print(f"{name:15} {outcome:>17} in {time.process_time() - start:5.1f} s", flush=True)


if __name__ == "__main__":
    main()
