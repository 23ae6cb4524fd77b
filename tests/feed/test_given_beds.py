"""Starting from another run, or from someone else's bed."""

from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from fill_scenes import CUBE, cylinder, earlier_run, fill, place, plane, scene_of
from scenes import open_box, start
from scipy.spatial.distance import pdist

from distsim.errors import InputError
from distsim.files.snapshot import write_snapshot
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.particle_files.snapshot_file import opened_snapshot

VTB = Path(__file__).parents[3] / "shared/data/particles/vtb_pb67_positions.txt"
MATERIALS = {"glass": {"density": 5000, "friction": 0}, "steel": {"density": 8000, "friction": 0}}
BALL = np.pi / 6


def test_a_snapshot_keeps_id_pass_velocity_material_and_mass(tmp_path):
    scene = scene_of({"file": earlier_run(tmp_path)}, materials=MATERIALS)
    bodies = place(Scene.from_json(scene.to_json()))
    assert bodies.id.tolist() == [0, 1, 5, 8, 40]
    assert bodies.passes.tolist() == [0, 0, 3, 1, 2]
    assert bodies.velocity.tolist() == [[0, 0, 0]] * 2 + [[1, 2, 3]] * 3
    assert bodies.material.tolist() == [1, 1, 0, 0, 0]
    assert bodies.fixed.tolist() == [True] + [False] * 4
    np.testing.assert_allclose(bodies.mass, [8 * 8000 * BALL, 7, *[5000 * BALL] * 3])


def test_a_body_stays_fixed_through_a_chain_of_runs_and_across_a_periodic_face(tmp_path):
    balls = [{"radius": 1, "position": [12, 0, 0], "fixed": True}, {"radius": 1, "position": [5, 0, 0]}]
    scene = scene_of(bodies=balls, domain={"periodic": {"x": [0, 10]}})
    for name in ("first.vtkhdf", "second.vtkhdf"):
        bodies = place(scene)
        bodies.position[:, 0] %= 10
        write_snapshot(tmp_path / name, World(), bodies, scene, 0.0, 0)
        scene = scene_of({"file": str(tmp_path / name)})
        assert place(scene).fixed.tolist() == [True, False]
    assert not place(scene_of({"file": str(tmp_path / name), "fixed_at": []})).fixed.any()


def test_a_snapshot_keeps_its_types(tmp_path):
    scene = scene_of({"file": earlier_run(tmp_path)}, materials=MATERIALS)
    assert [scene.type_names[k] for k in place(scene).type] == ["", "ball", "fuel", "fuel", "fuel"]


def test_each_rank_reads_only_its_rows_of_a_snapshot(tmp_path):
    second_of_two = SimpleNamespace(rank=1, size=2)
    with opened_snapshot(Path(earlier_run(tmp_path), "000000.vtkhdf"), second_of_two) as snapshot:
        columns = snapshot.bodies()
    assert (snapshot.count, columns["id"].tolist(), columns["passes"].tolist()) == (5, [40, 5, 1], [2, 3, 0])


def test_a_snapshot_takes_no_unit_and_may_be_too_new(tmp_path):
    with pytest.raises(InputError, match="Leave out unit"):
        place(scene_of({"file": earlier_run(tmp_path), "unit": "cm"}, materials=MATERIALS))
    with h5py.File(tmp_path / "000000.vtkhdf", "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(InputError, match="Upgrade"):
        place(scene_of({"file": str(tmp_path)}))


def test_a_text_file_keeps_its_types(tmp_path):
    (tmp_path / "bed.csv").write_text("x,y,z,radius,type\n0,0,0,1,10\n3,0,0,1,2\n")
    scene = scene_of({"file": str(tmp_path / "bed.csv")})
    assert [scene.type_names[k] for k in place(scene).type] == ["10", "2"]


def test_the_entry_overrides_material_and_type(tmp_path):
    scene = scene_of({"file": earlier_run(tmp_path), "material": "glass", "type": "old"}, materials=MATERIALS)
    bodies = place(scene)
    assert (bodies.material.tolist(), bodies.type.tolist()) == ([0] * 5, [1] * 5)
    np.testing.assert_allclose(bodies.mass[:2], [8 * 5000 * BALL, 7 * 5 / 8])


def test_other_ids_step_over_a_snapshots(tmp_path):
    old = {"file": earlier_run(tmp_path), "type": "old"}
    ball = {"radius": 1, "position": [20, 0, 0], "material": "steel", "type": "new"}
    more = fill(CUBE, 2, material="glass", type="more")
    scene = scene_of(more, old, more, old, bodies=[ball], materials=MATERIALS)
    with pytest.warns(UserWarning, match="particles.3: an earlier snapshot has the same ids"):
        bodies = place(scene)
    assert bodies.id.tolist() == [0, 1, 5, 8, 40, 41, 42, 43, 44, 45, 46, 47, 51, 54, 86]
    assert scene.type_names[bodies.type[5]] == "new"


def assert_relaxes(scene, diameter, overlap):
    """Lifting a bed by its overlap would give it this speed on the way back down."""
    simulation = start(scene)
    first = simulation.frame().position
    assert 1 - pdist(first).min() / diameter == pytest.approx(overlap, abs=0.005)
    height, fastest, highest = np.ptp(first[:, 2]), 0, -np.inf
    while simulation.time < 0.4:
        simulation.step()
        frame = simulation.frame()
        fastest = max(fastest, frame.velocity[:, 2].max())
        highest = max(highest, frame.position[:, 2].max())
    assert 1 - pdist(frame.position).min() / diameter < 0.005
    assert fastest < np.sqrt(2 * 9.81 * diameter)  # Not enough to jump its own size.
    assert highest < first[:, 2].max() + 4 * overlap * height


@pytest.mark.skipif(not VTB.exists(), reason="needs the sample particle files")
def test_a_published_bed_with_overlap_relaxes():
    bottom = np.loadtxt(VTB)[:, 2].min() / 100 - 0.015
    walls = [plane([0, 0, bottom], [0, 0, 1]), cylinder(0.132, 1, base=(0, 0, -0.5))]
    assert_relaxes(scene_of({"file": str(VTB), "unit": "cm", "diameter": 0.03}, walls=walls), 0.03, 0.04)


def test_a_bed_of_swollen_spheres_relaxes(tmp_path):
    settling = start(
        scene_of(
            fill({"shape": "box", "min": [0, 0, 0], "max": [0.3, 0.3, 0.7]}, 150, 0.06), walls=open_box(0.3)
        )
    )
    settling.run(until=0.7)
    np.savetxt(tmp_path / "bed.csv", settling.frame().position, delimiter=",", header="x,y,z", comments="")
    assert_relaxes(
        scene_of({"file": str(tmp_path / "bed.csv"), "diameter": 0.062}, walls=open_box(0.3)), 0.062, 0.033
    )
