from pathlib import Path

import pytest

from distsim.ranks.launcher import open_world


@pytest.fixture
def world():
    return open_world()


@pytest.fixture
def folder(world, tmp_path):
    """The same folder on every rank."""
    return Path(world.on_first(lambda: str(tmp_path)))
