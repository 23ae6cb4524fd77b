"""The engine at time 0. A bed from a file gets its contact forces first, or it would sag and slip."""

from __future__ import annotations

from dataclasses import replace

from distsim.backend import shared_buffers
from distsim.backend.device import Device
from distsim.backend.pages import trim_heap
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.scales import Scales
from distsim.bodies.state import Bodies, columns_of
from distsim.engine.engine import Engine
from distsim.engine.matching import matched_history
from distsim.feed.files import PreviousRun
from distsim.feed.initial import initial_state
from distsim.fields import BodyTable
from distsim.files.previous_run import read_loads
from distsim.hard import balancing
from distsim.ranks.stopwatch import Stopwatch
from distsim.ranks.world import World
from distsim.scene import ParticleFile, Scene
from distsim.scene.methods import LINEAR_METHODS


def start_engine(scene: Scene, device: Device, world: World) -> Engine:
    start = initial_state(scene, world, device)
    queued = [replace(q, velocity=0 * q.velocity) for _, q in start.queues if world.rank == 0]
    scales = Scales.measure(scene, BodyTable.join([start.bodies, *queued]) if queued else start.bodies, world)
    model = Model(scene, scales, device, world, Stopwatch())
    engine = Engine(model, Bodies(model, columns_of(start.bodies, model)), Clock.start(model))
    start = replace(start, bodies=BodyTable.zeros())
    trim_heap()
    engine.start(start.queues, start.next_id)
    files = sum(isinstance(entry, ParticleFile) for entry in scene.particles)
    lacks_forces = _inherit_loads(engine, start.sources) < files
    takes_guess = scene.solver.warm_start and scene.solver.method not in LINEAR_METHODS
    at_rest = balancing.is_bed_at_rest(engine, start.file_speeds)
    if lacks_forces and takes_guess and at_rest:
        engine.memory.steps_to_balance = balancing.MOST_STEPS
    return engine


def _inherit_loads(engine: Engine, sources: list[PreviousRun]) -> int:
    """Returns how many of the earlier runs gave all that holds their bodies still."""
    model = engine.model
    known = [(loads, source) for source in sources if (loads := read_loads(source.snapshot, model.world))]
    whole = sum(loads.whole and source.same_weights for loads, source in known)
    if known:
        model.device.discard(shared_buffers.IDLE_BETWEEN_STEPS)
        rows = engine.detection.export_history(normals=True)
        del rows["impulse"]
        model.device.discard(shared_buffers.OF_ROWS)  # `carry` makes them all again.
        history = matched_history(model, rows, known, engine.clock.step)
        del rows, known, loads
        trim_heap()
        engine.carry(history)
    return whole
