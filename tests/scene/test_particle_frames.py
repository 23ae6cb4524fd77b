"""Files that hold their spheres at several times."""

import numpy as np
import pytest
from particle_samples import MERCURY, PLAIN, TIMED, YADE, dump, read_particles

from distsim import open_run
from distsim.errors import InputError
from distsim.scene import tables

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def saved(tmp_path):
    def write(content):
        (tmp_path / "bed").write_text(content, encoding="utf-8")
        return tmp_path / "bed"

    return write


def table(header, *labels):
    """A row for each label, one above the other."""
    return (
        "\n".join([f"{header},x,y,z,r", *(f"{label},0,0,{z},0.2" for z, label in enumerate(labels))]) + "\n"
    )


JOINED = "time,x,y,z,r\n0,0,0,0,0.2\n0,0,0,1,0.2\n\ufefftime,x,y,z,r\n2,0,0,2,0.2\n2,0,0,3,0.2\n"


@pytest.mark.parametrize("block", [1, 3, 1000])
@pytest.mark.parametrize(
    ("content", "times", "steps", "heights"),
    [
        (table("Time", 0, "0.0", 0.5, 0.5), [0, 0.5], [0, 0], [[0, 1], [2, 3]]),
        (table("t_ms", 500, 500, 0, 0), [0, 0.5], [0, 0], [[2, 3], [0, 1]]),
        (table("TimeStep", 10, 10, 90, 90), [0, 1], [10, 90], [[0, 1], [2, 3]]),
        (table("sim_time", 0, 0, 4, 4), [0, 4], [0, 0], [[0, 1], [2, 3]]),
        (table("Frame No", 1, 1, 2, 2), [0, 1], [0, 0], [[0, 1], [2, 3]]),
        (table("frame", 1, 1, 1, 2), [0, 1], [0, 0], [[0, 1, 2], [3]]),
        (table("step,time [min]", "5,1", "5,1", "9,2", "9,2"), [60, 120], [5, 9], [[0, 1], [2, 3]]),
        (table("id,t", "1,0", "1,3", "2,0", "2,3"), [0, 3], [0, 0], [[0, 2], [1, 3]]),
        (JOINED, [0, 2], [0, 0], [[0, 1], [2, 3]]),
        (table("time", 7, 7), [7], [0], [[0, 1]]),
        (table("frame", "world", "world"), [0], [0], [[0, 1]]),
        (table("T", 300, 300, 500, 500), [0], [0], [[0, 1, 2, 3]]),
        (table("t (K)", 300, 300, 500, 500), [0], [0], [[0, 1, 2, 3]]),
        ("id,x,y,z,r\n1,0,0,0,0.2\nid,x,y,z,r\n2,0,0,1,0.2\n", [0], [0], [[0, 1]]),
    ],
)
def test_a_table_is_split_by_its_clock(saved, monkeypatch, block, content, times, steps, heights):
    monkeypatch.setattr(tables, "BLOCK_LINES", block)
    run = open_run(path := saved(content))
    assert run.times.tolist() == [frame.time for frame in run] == times
    assert [frame.step for frame in run] == steps
    assert [frame.position[:, 2].tolist() for frame in run] == heights
    parts = [read_particles(path, share=(rank, 3)) for rank in range(3)]
    assert [z for part in parts for z in part.position[:, 2]] == heights[-1]
    assert [part.first for part in parts] == np.cumsum(
        [0, *(len(part.radius) for part in parts[:2])]
    ).tolist()


def test_each_time_holds_only_its_own_solid(saved):
    for frame in open_run(saved(TIMED), unit="m"):
        assert frame.volume.sum() == pytest.approx(2 * np.pi / 6 * 0.5**3)


STACK = "".join(f"0.5 0 {z} 0.5\n" for z in range(9))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("id", 1, 2, 1, 2), "line 4: the id 1 comes a second time"),
        (table("id,time", "1,0", "1,1", "2,1", "2,1"), "line 5: the id 2 comes a second time"),
        (table("id,time", "1,0", "2,0", "3,1", "4,1"), "line 4: time changes, but no id comes twice"),
        (table("time", 0, 1, 0, 1), "not together"),
        (table("time", 0.1, 0.2, 0.3), "few rows share a value"),
        (table("time", "9:00", "9:00", "9:05", "9:05"), 'line 2: time is "9:00", not a number'),
        (table("time", 0, "", 1, ""), 'line 3: time is ""'),
        (table("time,step", "0,1", "0,1", "0,2", "1,2", "1,2", "1,2"), "does not change together"),
        ("x y z r t\n0 0 0 1 1\n0 0 2 1 1\n0 0 4 1 2\n0 0 6 1 2\n", "it may be no time"),
        (("x y z r\n" + PLAIN) * 2, 'line 4: "x y z r" heads more rows'),
        (("# x y z r\n0 0 0 1\n") * 2, "line 3: .* heads more rows"),
        (f"# time = 0\n{PLAIN}# time = 1\n{PLAIN}", "line 4: .* heads more rows"),
        (f"x y z r\n# step: 0\n# t = 0\n{PLAIN}# step: 5\n{PLAIN}", "line 6: .* heads more rows"),
        (YADE * 2, "line 5: .* heads more rows"),
        (
            "x y z r\n" + STACK + STACK.replace("0.5 0", "0.501 0"),
            "line 11: from here on, spheres lie deep",
        ),
        (dump("id x y z radius", "1 0 0 0 1", "1 0 0 2 1"), "line 11: the id 1 comes a second time. For one"),
    ],
)
def test_rows_that_could_be_frames_or_one_bed_are_refused_by_every_share(saved, content, message):
    for rank in range(2):
        with pytest.raises(InputError, match=message):
            read_particles(saved(content), share=(rank, 2))


def spheres(centres):
    return "x,y,z,r\n" + "".join(f"{x},{y},{z},0.5\n" for x, y, z in centres)


@pytest.mark.parametrize("block", [50, 1000])
def test_a_second_frame_is_noticed_though_every_sphere_has_moved(saved, monkeypatch, block):
    monkeypatch.setattr(tables, "BLOCK_LINES", block)
    random, grid = np.random.default_rng(3), np.indices((5, 5, 5)).reshape(3, -1).T
    later = random.permutation(grid) + random.uniform(-0.4, 0.4, grid.shape)
    with pytest.raises(InputError, match=r'line 1[23]\d: .* several frames.* add a column "id"'):
        read_particles(saved(spheres([*grid, *later])))


@pytest.mark.parametrize("side", [3, 8, 20])
def test_spheres_that_overlap_at_random_or_in_clumps_are_one_bed(saved, side):
    for seed in range(10):
        centres = np.random.default_rng(seed).uniform(0, side, (500, 3))
        clumps = np.hstack([centres, centres + 0.2]).reshape(-1, 3)
        for bed in (centres, centres[centres[:, 2].argsort()], clumps):
            assert read_particles(saved(spheres(bed))).total == len(bed)


def timed_dump(*times):
    frames = (dump("x y z radius", "0.5 -1 3 0.1").replace("STEP\n0", f"STEP\n{k}00") for k in range(9))
    return "".join(f"ITEM: TIME\n{time}\n{frame}" for time, frame in zip(times, frames, strict=False))


def test_a_dump_has_the_times_that_it_states_in_its_own_unit(saved):
    run = open_run(saved(timed_dump(0.25, 1)))
    run.warn_if_untimed()
    assert [(frame.time, frame.step) for frame in run] == [(0.25, 0), (1, 100)]
    np.testing.assert_allclose(open_run(saved("ITEM: UNITS\nmicro\n" + timed_dump(2, 5))).times, [2e-6, 5e-6])
    with pytest.warns(UserWarning, match="no rising times"):
        open_run(saved(timed_dump(0, 1, 0))).warn_if_untimed()


def test_mercury_has_times_motion_and_species(saved):
    run = open_run(saved(MERCURY), unit="m")
    assert (run.times.tolist(), [len(frame) for frame in run]) == ([0, 0.25, 0.5], [0, 1, 2])
    assert run[2].velocity.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert run[2].angular_velocity.tolist() == [[0, 8, 0], [0, 0, 9]]
    assert run[2].type.tolist() == ["0", "1"]
    with pytest.warns(UserWarning, match="line 4: the last frame is cut short"):
        assert read_particles(saved(MERCURY[:-50])).total == 1


def test_the_advice_for_mercury_in_two_dimensions_works(saved):
    rows = "0.5 1.5 0 -1 0.25 0 0 0\n"
    with pytest.raises(InputError, match="two dimensions") as refusal:
        read_particles(saved("1 0.5 0 0 1 2\n" + rows))
    header = str(refusal.value).partition("the header ")[2].partition(" in place")[0]
    disc = read_particles(saved(f"{header}\n{rows}"), plane="xy")
    assert (disc.position.tolist(), disc.radius.tolist()) == ([[0.5, 1.5, 0]], [0.25])
