"""Run Dosta's ball in LAMMPS, with the paper's Hertz contacts, from the cloud that distsim starts from.

Needs `pip install lammps mpich`. The answers go to validation/lammps.json, which the table reads.
"""

import tempfile
from pathlib import Path
from statistics import harmonic_mean

import distsim
from validation.community import ELASTICITY, RELEASE, ball_scene
from validation.parts import GRAVITY, Part
from validation.study import Study
from validation.with_lammps import keep, open_lammps

STEP = 1e-6  # s: about a twentieth of the shortest impact


def _law(scene: Part, one: str, other: str) -> str:
    """LAMMPS takes a pair's modulus to be that of both its bodies."""
    pairs = (pair for pair in scene["pairs"] if pair["materials"] == [one, other])
    contact, (moduli, ratios) = (
        next(pairs, scene["materials"][one]),
        zip(ELASTICITY[one], ELASTICITY[other], strict=True),
    )
    normal = f"hertz/material {harmonic_mean(moduli)} {contact['restitution']} {ratios[0]}"
    return f"{normal} tangential mindlin NULL 1 {contact['friction']} damping coeff_restitution"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        scene = ball_scene(Study(Path(scratch)))
        start = distsim.Simulation(distsim.Scene(**scene), device="cpu", threads=1).frame()
    (floor, east, _, north, _), ball = (wall["point"] for wall in scene["walls"]), int(start.radius.argmax())
    grain, densities = start.radius.min(), [scene["materials"][name]["density"] for name in ("m1", "steel")]
    peer, walls = open_lammps(), f"all wall/gran granular {_law(scene, 'm1', 'steel')}"
    peer.commands_string(f"""
        units si
        boundary f f f
        atom_style sphere
        atom_modify sort 1000 {4 * grain}
        comm_modify vel yes
        newton off
        region space block {-east[0]} {east[0]} {-north[1]} {north[1]} {floor[2]} 0.5
        create_box 2 space
    """)
    types = [1 + (row == ball) for row in range(len(start))]
    peer.create_atoms(
        len(start), None, types, start.position.ravel().tolist(), start.velocity.ravel().tolist()
    )
    peer.commands_string(f"""
        set type 1 diameter {2 * grain} density {densities[0]}
        set type 2 diameter {2 * start.radius[ball]} density {densities[1]}
        pair_style granular
        pair_coeff 1 1 {_law(scene, "m1", "m1")}
        pair_coeff 1 2 {_law(scene, "m1", "steel")}
        pair_coeff 2 2 {_law(scene, "steel", "steel")}
        neighbor {0.4 * grain} multi
        neigh_modify every 1 delay 0 check yes
        timestep {STEP}
        fix integrate all nve/sphere
        fix fall all gravity {GRAVITY} vector 0 0 -1
        fix floor {walls} zplane {floor[2]} NULL
        fix ends {walls} xplane {-east[0]} {east[0]}
        fix sides {walls} yplane {-north[1]} {north[1]}
        group ball type 2
        variable height equal xcm(ball,z)
        run 0 post no
    """)
    every, record = scene["output"]["every"], {}
    for number in range(1, round(scene["time"]["end"] / every) + 1):
        peer.command(f"run {round(every / STEP)} pre no post no")
        name = f"{1000 * number * every:.0f} ms"
        record[name] = round(1000 * (RELEASE - peer.extract_variable("height")), 1)
        print(f"{name}: {record[name]} mm", flush=True)
    keep("dosta-ball", record | {"step": STEP, "version": peer.version()})


if __name__ == "__main__":
    main()
