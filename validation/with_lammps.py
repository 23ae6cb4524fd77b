"""Run LAMMPS on the cases that distsim misses, from the same start and with the same measure.

Needs `pip install lammps mpich`. The answers go to validation/lammps.json, which the table reads.
"""

from __future__ import annotations

import argparse
import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

import distsim
from distsim.analysis import Frame, porosity
from validation import drum
from validation.packings import TUBE_COUNTS
from validation.parts import GRAVITY, Part, deepest_overlap, poured_tube, rms_speed
from validation.study import LAMMPS_ANSWERS


@dataclass(frozen=True)
class Springs:
    """Linear springs and dashpots with tangential history, whose restitution does not depend on speed."""

    stiffness: float  # The sphere weights that overlap two spheres by a diameter.
    steps_per_impact: int
    least_restitution: float = 0.1  # A dashpot cannot reach 0.


def open_lammps() -> Any:
    # The LAMMPS wheel cannot find the MPICH wheel's library unless it is already loaded.
    import mpi4py.MPI  # noqa: F401
    from lammps import lammps

    return lammps(cmdargs=["-screen", "none", "-log", "none", "-nocite"])


def keep(name: str, record: dict[str, float]) -> None:
    kept = json.loads(LAMMPS_ANSWERS.read_text("utf-8"))
    LAMMPS_ANSWERS.write_text(json.dumps(kept | {name: record}, indent=2) + "\n", "utf-8")


class Peer:
    """Equal spheres of one material, on a floor or in a cylinder, which may turn about y."""

    def __init__(self, scene: Part, springs: Springs) -> None:
        self.start = distsim.Simulation(distsim.Scene(**scene), device="cpu", threads=1).frame()
        self.lammps = open_lammps()
        self._springs, self._mass = springs, self.start.mass[0]
        diameter, grain = 2 * self.start.radius[0], next(iter(scene["materials"].values()))
        self._spring = springs.stiffness * self._mass * GRAVITY / diameter
        self.wall_law = self._law(self._mass, scene.get("pairs", [grain])[0])
        self.step = math.pi * math.sqrt(self._mass / 2 / self._spring) / springs.steps_per_impact
        reach = scene["walls"][-1]["radius"] + diameter
        period = scene.get("domain", {}).get("periodic", {}).get("y")
        y = period or (-reach, reach)
        top = max(reach, self.start.position[:, 2].max() + diameter)
        self.lammps.commands_string(f"""
            units si
            boundary f {"p" if period else "f"} f
            atom_style sphere
            atom_modify sort 1000 {2 * diameter}
            comm_modify vel yes
            newton off
            region space block {-reach} {reach} {y[0]} {y[1]} {-reach} {top}
            create_box 1 space
        """)
        count = len(self.start)
        self.lammps.create_atoms(count, None, [1] * count, self.start.position.ravel().tolist())
        self.lammps.commands_string(f"""
            set type 1 diameter {diameter} density {grain["density"]}
            pair_style gran/{self._law(self._mass / 2, grain)}
            pair_coeff * *
            neighbor {0.2 * diameter} bin
            neigh_modify every 1 delay 0 check yes
            timestep {self.step}
            fix integrate all nve/sphere
            fix fall all gravity {GRAVITY} vector 0 0 -1
        """)

    def frames(self, walls: list[str], end: float, every: float) -> Iterator[Frame]:
        """The spheres are alike, so their order does not matter."""
        self.lammps.commands_list([*walls, "run 0 post no"])
        for number in range(1, round(end / every) + 1):
            self.lammps.command(f"run {round(every / self.step)} pre no post no")
            x, v = (np.array(self.lammps.numpy.extract_atom(name)[: len(self.start)]) for name in "xv")
            yield replace(self.start, time=number * every, position=x, velocity=v)

    def _law(self, reduced_mass: float, contact: Part) -> str:
        restitution = max(contact.get("restitution", 0), self._springs.least_restitution)
        ratio = 1 / math.hypot(1, math.pi / math.log(restitution))
        damping = 2 * ratio * math.sqrt(self._spring / reduced_mass)
        tangential = 2 / 7  # A sphere's slip then rings as fast as its overlap.
        constants = (self._spring, tangential * self._spring, damping, tangential * damping)
        return f"hooke/history {' '.join(map(str, constants))} {contact['friction']} 1"


def tube(width: int, friction: float, springs: Springs) -> tuple[Peer, Frame, dict[str, float]]:
    scene = poured_tube(TUBE_COUNTS[width], width, friction)
    peer = Peer(scene, springs)
    walls = [
        f"fix floor all wall/gran {peer.wall_law} zplane 0 NULL",
        f"region tube cylinder z 0 0 {scene['walls'][1]['radius']} INF INF side in",
        f"fix tube all wall/gran/region {peer.wall_law} region tube",
    ]
    for bed in peer.frames(walls, scene["time"]["end"], 0.1):
        if rms_speed(bed) < 0.005:
            break
    return peer, bed, {"porosity": porosity(bed).porosity}


def smooth_drum(springs: Springs) -> tuple[Peer, Frame, dict[str, float]]:
    pour, scene = drum.pour(small=False), drum.turning(small=False)
    peer, poured, (shell,) = Peer(pour, springs), pour["time"]["end"], scene["walls"]
    walls = [
        f"variable turned equal {shell['angular_velocity'][1]}*(time-{poured})*(time>{poured})",
        f"region drum cylinder y 0 0 {shell['radius']} INF INF side in rotate v_turned 0 0 0 0 1 0",
        f"fix drum all wall/gran/region {peer.wall_law} region drum",
    ]
    frames = peer.frames(walls, poured + scene["time"]["end"], scene["output"]["every"])
    turning = [replace(frame, time=frame.time - poured) for frame in frames]
    flow = drum.steady_flow(turning)
    return peer, turning[-1], {"angle": flow.angle, "carried": flow.carried}


RUNS = {
    **{
        f"tube-{width}-{friction}": (tube, (width, friction), Springs(1e6, 15))
        for width in (4, 6, 10)
        for friction in (0.3, 0.1)
    },
    "drum-smooth": (smooth_drum, (), Springs(1e4, 12)),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.with_lammps", description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"{', '.join(RUNS)}; by default all")
    parser.add_argument("--stiffness", type=float, help="in mg/d. The answers are then printed and not kept")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.runs if name not in RUNS]:
        parser.error(f"there is no run {unknown[0]}. Choose from {', '.join(RUNS)}.")
    for name in options.runs or RUNS:
        case, inputs, springs = RUNS[name]
        springs, began = (
            replace(springs, stiffness=options.stiffness or springs.stiffness),
            time.process_time(),
        )
        peer, last, answers = case(*inputs, springs)
        answers |= {"deepest_overlap": deepest_overlap(last), "end": last.time}
        record = {key: round(float(value), 4) for key, value in answers.items()}
        record |= asdict(springs) | {"version": peer.lammps.version()}
        peer.lammps.close()
        print(f"{name}: {record}, in {time.process_time() - began:.0f} s", flush=True)
        if not options.stiffness:
            keep(name, record)


if __name__ == "__main__":
    main()
