"""A frozen step as an FCLib file."""

from __future__ import annotations

from pathlib import Path

from distsim.comparing.assembly import assemble
from distsim.comparing.fclib_writer import write_fclib
from distsim.engine.engine import Engine
from distsim.errors import InputError
from distsim.scene import Scene


def check_exportable(scene: Scene, form: str, source: str) -> None:
    """Before the scene is run."""
    lacking = {
        "joints": bool(scene.joints),
        "solver.damping_time": bool(scene.solver.damping_time),
        "rolling_friction": scene.pair_table("rolling_friction").any(),
        "spinning_friction": scene.pair_table("spinning_friction").any(),
    }
    if found := [name for name, used in lacking.items() if used]:
        raise InputError(
            f"{source}: has {' and '.join(found)}, which an FCLib contact problem cannot hold. "
            "Use a scene without, or compare methods without --write-fclib."
        )
    if form == "global" and scene.pair_table("compliance").any():
        raise InputError(
            f"{source}: has compliance, which FCLib's global form cannot hold. Add --form local."
        )


def export_step(engine: Engine, path: Path, form: str, source: str) -> None:
    """Collective. Rank 0 holds the whole problem."""
    assembly, clock = assemble(engine), engine.clock
    description = (
        f"The step of {clock.step:g} s from t = {clock.time:g} s, by distsim. SI units; r is an impulse."
    )

    def write() -> None:
        assert assembly
        matrices = assembly.local_form() if form == "local" else assembly.global_form()
        write_fclib(path, matrices, Path(source).name, description, assembly.labels)

    engine.model.world.on_first(write)
