"""Builders for the mechanisms of the joint tests. They move in the x-z plane unless they say otherwise."""

import math

import numpy as np
import scenes

Y = [0, 1, 0]
THICK = 0.02


def point(x, z):
    return [float(x), 0.0, float(z)]


def bar(name, start, end, mass=1.0, **keys):
    """A slender box between two points."""
    along = np.subtract(end, start)
    half_turn = -math.atan2(along[2], along[0]) / 2
    return {
        "name": name,
        "shape": "box",
        "size": [float(np.linalg.norm(along)), THICK, THICK],
        "position": ((np.array(start) + end) / 2).tolist(),
        "orientation": [math.cos(half_turn), 0, math.sin(half_turn), 0],
        "mass": mass,
        **keys,
    }


def block(name="block", position=(0, 0, 0), mass=2.0, **keys):
    return {"name": name, "shape": "box", "size": [0.2] * 3, "position": list(position), "mass": mass, **keys}


def joint(kind, first, second="ground", **keys):
    return {"type": kind, "name": f"{first}-{second}", "bodies": [first, second], **keys}


def hinge(first, second, anchor, **keys):
    return joint("revolute", first, second, anchor=anchor, axis=Y, **keys)


def mechanism(bodies, joints=(), step=0.002, **keys):
    return scenes.scene(bodies, joints=list(joints), step=step, **{"end": 1000.0, **keys})


def slider_crank(crank, rod, motor, **keys):
    pin, wrist = point(crank, 0), point(crank + rod, 0)
    bodies = [bar("crank", point(0, 0), pin), bar("rod", pin, wrist), block("piston", wrist, mass=500.0)]
    joints = [
        hinge("crank", "ground", point(0, 0), motor=motor),
        hinge("rod", "crank", pin),
        hinge("piston", "rod", wrist),
        joint("prismatic", "piston", axis=[1, 0, 0]),
    ]
    return mechanism(bodies, joints, **keys)


def follow(simulation, duration, read):
    """The times and what `read` gives for the controls, after each step."""
    times, values = [], []

    def note(simulation):
        times.append(simulation.time)
        values.append(read(simulation.controls))

    simulation.run(until=simulation.time + duration, progress=note)
    return np.array(times), np.array(values)


def period(times, values):
    """From the times at which the values rise through zero."""
    k = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    crossings = times[k] - values[k] * (times[k + 1] - times[k]) / (values[k + 1] - values[k])
    assert len(crossings) > 1
    return np.diff(crossings).mean()


def on_body(state, arm):
    """Where a point given in a body's own axes is."""
    from scipy.spatial.transform import Rotation

    return state.position + Rotation.from_quat(state.orientation, scalar_first=True).apply(arm)


def plough(paddle_torque=None, **keys):
    """A cart on a rail, with a sprung blade and a driven paddle, crosses a row of grains."""
    grains = [
        scenes.sphere([0.2 + 0.065 * (k // 2), 0.065 * (k % 2) - 0.03, 0.031 + 0.002 * (k % 3)])
        for k in range(24)
    ]
    bodies = [
        block("cart", (0, 0, 0.3)),
        bar("blade", point(0.12, 0.3), point(0.12, 0.02)) | {"size": [0.28, 0.15, THICK]},
        {"name": "paddle", "shape": "box", "size": [0.16, 0.1, 0.01], "position": [0.7, 0, 0.1]},
    ]
    joints = [
        joint("prismatic", "cart", axis=[1, 0, 0], motor={"speed": [[0, 1], [1, 2]], "max_force": 300}),
        hinge("blade", "cart", point(0.12, 0.3), spring={"stiffness": 40, "damping": 1}, limits=[-0.1, 0.1]),
        hinge("paddle", "ground", point(0.7, 0.1), motor={"speed": 30, "max_torque": paddle_torque}),
    ]
    forces = [{"name": "wind", "body": "cart", "force": [-5, 0, 0]}]
    keys = {"walls": [scenes.FLOOR], "domain": {"axis": "x"}, "end": 0.2, "step": 0.005, **keys}
    return mechanism(bodies + grains, joints, forces=forces, **keys)


def fleet(members, **keys):
    """Ploughs side by side, each with its own masses, motor and wind, and a loose ball ahead of most."""
    bodies, joints, forces = [], [], []
    for k in members:
        cart, blade, wheel, y = f"cart{k}", f"blade{k}", f"wheel{k}", 2.0 * k
        bodies += [
            block(cart, (0, y, 0.3), mass=2.0 + k),
            block(blade, (0.21, y, 0.11), mass=0.5),
            block(wheel, (-0.3, y, 0.5)),
        ]
        drive = {"speed": [[0, 1], [0.05 + 0.01 * k, 2]], "max_force": 100 + 40 * (k % 3)}
        joints += [
            joint("prismatic", cart, axis=[1, 0, 0], motor=drive),
            hinge(blade, cart, [0.1, y, 0.3], spring={"stiffness": 40 + k}, limits=[-0.1, 0.02]),
            hinge(wheel, cart, [-0.3, y, 0.45], motor={"speed": 10.0 * (k % 4)}),
        ]
        forces.append({"name": f"wind{k}", "body": cart, "force": [-k, 0, 0]})
    balls = [scenes.sphere([0.36, 2.0 * k, 0.031]) for k in members if k % 3]
    keys = {"walls": [scenes.FLOOR], "domain": {"axis": "y"}, "end": 0.1, "step": 0.005, **keys}
    return mechanism(bodies + balls, joints, forces=forces, **keys)
