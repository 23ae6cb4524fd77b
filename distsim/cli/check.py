"""distsim check"""

from distsim.cli.options import Overrides, SceneName
from distsim.cli.reporting import is_first_rank


def check(scene: SceneName, overrides: Overrides = None) -> None:
    """Validate a scene, and estimate its memory and disk space."""
    from distsim.cli.scene_summary import summarise
    from distsim.scene import load_scene

    lines = summarise(load_scene(scene, overrides or ()))
    if is_first_rank():
        print("\n".join(lines))
