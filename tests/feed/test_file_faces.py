import warnings

import pytest
from particle_samples import dump

from distsim import Scene
from distsim.feed.files import read_files
from distsim.ranks.world import World

# The first sphere reaches through the face at x = 0. None reaches those along y.
BED = dump("x y z radius", "0.05 -1 3 0.25", "0.55 -1 3 0.25")


def load(tmp_path, periodic):
    (tmp_path / "bed.dump").write_text(BED)
    scene = Scene(
        time={"end": 1},
        materials={"glass": {"density": 2500, "friction": 0.3}},
        particles=[{"file": tmp_path / "bed.dump"}],
        domain={"periodic": periodic},
    )
    return read_files(scene, World())[0]


@pytest.mark.parametrize("periodic", [{}, {"x": [0, 2]}])
def test_a_scene_that_does_not_repeat_with_its_file_is_told_how_to(tmp_path, periodic):
    with pytest.warns(UserWarning, match=r"repeats along x, .*domain.periodic = \{ x = \[0, 1\] \}"):
        load(tmp_path, periodic)


def test_the_same_period_anywhere_is_no_doubt(tmp_path):
    with warnings.catch_warnings(action="error"):
        assert load(tmp_path, {"x": [-0.5, 0.5]}).total == 2
