import json
from pathlib import Path

import pytest
from drifting_simulation import DriftingSimulation

from distsim.files.checkpoint import read_values

IO = Path("/proc/self/io")


def listed(folder):
    files = json.loads((folder / "snapshots.vtkhdf.series").read_text())["files"]
    return {entry["name"]: entry["time"] for entry in files}


def every_hundredth(numbers):
    return pytest.approx({f"snapshots/{k:06d}.vtkhdf": k / 100 for k in numbers})


@pytest.mark.skipif(not IO.exists(), reason="needs Linux's count of the bytes written")
def test_a_late_frame_and_its_checkpoint_write_no_more_than_early_ones(tmp_path):
    simulation = DriftingSimulation(tmp_path, every=0.01)

    def written(until):
        simulation.advance(until - 0.01)
        before = int(IO.read_text().split()[3])
        simulation.run(until)
        return int(IO.read_text().split()[3]) - before

    # A hundred more entries would be 6,000 bytes, or 1,500 as bare times. Only digits may differ.
    assert written(0.05) + 300 > written(1.05)
    assert read_values(tmp_path / "checkpoint.h5")["output"]["snapshots"] == 106
    assert listed(tmp_path) == every_hundredth(range(106))


@pytest.mark.parametrize("text", [None, "", '{"file-series-version": "1.0", "files": [{"name": "snap'])
@pytest.mark.parametrize("resumed", [False, True])
def test_a_series_that_is_lost_or_cut_short_is_made_again_from_the_snapshots(tmp_path, text, resumed):
    simulation = DriftingSimulation(tmp_path, every=0.01)
    simulation.run(0.03)
    (tmp_path / "snapshots/000001.vtkhdf").unlink()
    series = tmp_path / "snapshots.vtkhdf.series"
    series.unlink() if text is None else series.write_text(text)
    (DriftingSimulation(tmp_path, every=0.01) if resumed else simulation).run(0.05)
    assert listed(tmp_path) == every_hundredth([0, 2, 3, 4, 5])
