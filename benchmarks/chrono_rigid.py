"""distsim against Chrono on a wall of 1,000 bricks and on a fleet of forklifts: one core, the same step.

    micromamba create -y -p DIR -c conda-forge pychrono numpy
    python benchmarks/chrono_rigid.py DIR/bin/python [wall] [forklifts] [--sweeps 25 50] [--trucks 100]

Both programs get the same bodies and are judged from their poses alone: the deepest overlap, the widest gap
in a joint, and a figure that shows whether they did the same work.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np

import distsim
from distsim.shapes.rotations import matrices

_FLOOR = {"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}
_SAMPLE_EVERY = 0.25  # s


def wall(options: argparse.Namespace) -> dict:
    """Twenty courses of fifty bricks, in running bond, which a heavy ball hits after half a second."""
    size = [0.4, 0.2, 0.2]
    bricks = [
        {"shape": "box", "size": size, "position": [0.41 * (k + course % 2 / 2), 0, 0.2 * course + 0.1]}
        for course in range(20)
        for k in range(50)
    ]
    ball = {"shape": "sphere", "radius": 0.6, "position": [10.2, -3.2, 2], "velocity": [0, 5, 2.5]}
    return {
        "time": {"end": options.duration or 1.5, "step": 0.005},
        "materials": {"brick": {"density": 1800, "friction": 0.6}},
        "walls": [_FLOOR],
        "bodies": [*bricks, ball],
    }


def forklifts(options: argparse.Namespace) -> dict:
    """Copies of the example's first truck. Chrono's motors have no force limit, so these have none."""
    keys = json.loads(distsim.load_scene("forklifts").to_json())
    bodies, joints = keys["bodies"][:8], keys["joints"][:6]
    keys |= {"bodies": [], "joints": [], "time": keys["time"] | {"end": options.duration or 5.0}}
    for truck in range(options.trucks):
        offset = np.array([10 * (truck // 10), 8 * (truck % 10), 0])
        for body in bodies:
            keys["bodies"].append(
                body | {"name": f"{body['name']}{truck}", "position": offset + body["position"]}
            )
        for joint in joints:
            copy = joint | {"name": "", "bodies": [f"{name}{truck}" for name in joint["bodies"]]}
            copy["anchor"] = offset + (joint["anchor"] or [0, 0, 0])
            if joint["motor"]:
                copy["motor"] = {key: value for key, value in joint["motor"].items() if "max_" not in key}
            keys["joints"].append(copy)
    return keys


def run_distsim(scene: distsim.Scene, samples: list[float]) -> dict:
    warm = distsim.Simulation(scene, device="cpu", threads=1)
    warm.step()
    simulation = distsim.Simulation(scene, device="cpu", threads=1)
    seconds, poses = 0.0, []
    for until in samples:
        began = time.process_time()
        simulation.run(until)
        seconds += time.process_time() - began
        table = simulation.engine.local_bodies()
        poses.append(np.hstack([table.position, table.orientation])[np.argsort(table.id)])
    return {"seconds": seconds, "poses": poses}


def run_chrono(python: str, scene: distsim.Scene, samples: list[float], sweeps: int) -> dict:
    keys, table = json.loads(scene.to_json()), scene.shape_table
    for body, entry in zip(scene.bodies, keys["bodies"], strict=True):
        entry["mass"] = body.mass or scene.materials[body.material].density * body.solid.volume
        inertia = table.inertia[scene.catalogue.number(body)] * entry["mass"] * body.bounding_radius**2
        entry |= {"inertia": inertia.tolist(), "centre": list(body.centre_of_mass)}
    job = json.dumps({"scene": keys, "samples": samples, "sweeps": sweeps})
    command = [python, str(Path(__file__).with_name("with_chrono_rigid.py"))]
    done = subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def carried(scene: distsim.Scene, poses: np.ndarray, body: int, vector: object, is_point: bool) -> np.ndarray:
    """Where a point or direction that was fixed in a body at the start now is."""
    entry = scene.bodies[body]
    turn = matrices(poses[body, 3:]) @ matrices(entry.orientation).T
    return poses[body, :3] + turn @ np.subtract(vector, entry.centre_of_mass) if is_point else turn @ vector


def drift(scene: distsim.Scene, poses: np.ndarray) -> float:
    ids, widest = {body.name: k for k, body in enumerate(scene.bodies)}, 0.0
    for joint in scene.joints:
        first, second = (carried(scene, poses, ids[name], joint.anchor, True) for name in joint.bodies)
        gap = first - second
        if joint.type == "prismatic":
            gap = np.cross(gap, carried(scene, poses, ids[joint.bodies[1]], joint.axis, False))
        widest = max(widest, float(np.linalg.norm(gap)))
    return widest


def overlap(scene: distsim.Scene, poses: np.ndarray) -> float:
    """By our narrow phase, which the tests check against an independent method."""
    keys = json.loads(scene.to_json())
    for k, body in enumerate(keys["bodies"]):
        body |= {"position": carried(scene, poses, k, body["position"], True), "orientation": poses[k, 3:]}
    return distsim.Simulation(distsim.Scene(**keys), device="cpu", threads=1).report.max_overlap


def judge(scene: distsim.Scene, result: dict) -> dict:
    poses = np.array(result["poses"])
    watched = [k for k, body in enumerate(scene.bodies) if not scene.joints or "pallet" in body.name]
    return {
        "seconds": result["seconds"],
        "overlap_mm": 1e3 * max(overlap(scene, frame) for frame in poses),
        "drift_mm": 1e3 * max(drift(scene, frame) for frame in poses),
        "mean_height_m": float(poses[-1, watched, 2].mean()),  # Of the bricks, or of the pallets.
    }


def main() -> None:
    cases = {"wall": wall, "forklifts": forklifts}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="a Python that has pychrono")
    parser.add_argument("cases", nargs="*", default=list(cases), help=" or ".join(cases))
    parser.add_argument("--sweeps", type=int, nargs="*", default=[50], help="Chrono's, a run for each")
    parser.add_argument("--trucks", type=int, default=100)
    parser.add_argument("--duration", type=float, help="simulated seconds")
    options = parser.parse_args()
    for name in options.cases:
        scene = distsim.Scene(**cases[name](options))
        samples = np.arange(_SAMPLE_EVERY, scene.time.end + 1e-9, _SAMPLE_EVERY).tolist()
        ours = judge(scene, run_distsim(scene, samples))
        print(json.dumps({"case": name, "program": "distsim", **ours}), flush=True)
        for sweeps in options.sweeps:
            theirs = judge(scene, run_chrono(options.python, scene, samples, sweeps))
            line = {"case": name, "program": f"Chrono, {sweeps} sweeps", **theirs}
            print(json.dumps(line | {"ratio": theirs["seconds"] / ours["seconds"]}), flush=True)


if __name__ == "__main__":
    main()
