"""The periodic axes of a particle file: from the user, or from the file itself."""

import numpy as np
import pytest

from distsim import open_run
from distsim.errors import InputError


@pytest.fixture
def pair(tmp_path):
    path = tmp_path / "pair.csv"
    path.write_text("x,y,z,radius\n0.25,0.5,3,0.1\n1.75,-0.25,4,0.1\n")
    return path


@pytest.mark.parametrize(
    "periodic", ["x=0:1,y=0:1", " Y = 0 : 100 cm; x=0:1e0", {"x": (0, 1), "y": [0, "100 cm"]}]
)
def test_given_faces_wrap_the_bodies(pair, periodic):
    frame = open_run(pair, periodic=periodic)[0]
    assert frame.periodic == {"x": (0, 1), "y": (0, 1)}
    np.testing.assert_array_equal(frame.position, [[0.25, 0.5, 3], [0.75, 0.75, 4]])


@pytest.mark.parametrize("periodic", [None, "none", {}])
def test_no_faces_leave_the_bodies_where_they_are(pair, periodic):
    frame = open_run(pair, periodic=periodic)[0]
    assert frame.periodic == {}
    assert frame.position[1, 0] == 1.75


@pytest.mark.parametrize(
    ("periodic", "message"),
    [
        ("w=0:1", "not an axis"),
        ("x=0:1,x=0:2", "twice"),
        ("x=1", "two faces"),
        ("x=1:0", "lower face first"),
        ("x=0:nan", "--periodic x"),
        ("x=0:1 kg", "--periodic x"),
        (True, "names no axes"),
    ],
)
def test_bad_faces_are_refused(pair, periodic, message):
    with pytest.raises(InputError, match=message):
        open_run(pair, periodic=periodic)
