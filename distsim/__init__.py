"""Granular simulation by cone complementarity, on MPI slabs of CPUs or GPUs."""

import importlib
from typing import TYPE_CHECKING, Any

from distsim.errors import DistsimError, InputError

if TYPE_CHECKING:
    from distsim.analysis import open_run
    from distsim.scene import Scene, load_scene
    from distsim.simulation.simulation import Simulation

__all__ = ["DistsimError", "InputError", "Scene", "Simulation", "load_scene", "open_run"]

# Loaded on first use, so that each command imports only what it needs.
_HOMES = {
    "Scene": "scene",
    "load_scene": "scene",
    "Simulation": "simulation.simulation",
    "open_run": "analysis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'distsim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"distsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
