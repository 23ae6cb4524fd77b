"""No sphere starts inside the solid of a closed wall, and a closed wall may still be a vessel."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from fill_scenes import (
    CUBE,
    STRADDLING,
    assert_well_placed,
    box,
    cylinder,
    fill,
    periodic,
    place,
    plane,
    scene_of,
)
from in_process import command_runner
from scenes import start
from wall_scenes import mesh_wall, turned

from distsim import InputError
from distsim.feed.batches import plan_batches
from distsim.feed.files import read_files
from distsim.feed.position_checks import refuse_trapped
from distsim.ranks.world import World
from distsim.scene.geometry import triangles
from distsim.scene.tessellation import box as box_triangles

FLOOR = plane([0, 0, 0], [0, 0, 1])
MESHES = Path(__file__).parents[3] / "shared" / "data" / "meshes"


def cuboid(low, high):
    return box_triangles(tuple(np.broadcast_to(low, 3)), tuple(np.broadcast_to(high, 3)), ())


def within(points, low, high):
    return ((points > low) & (points < high)).all(axis=1)


def given(folder, centres):
    np.savetxt(folder / "bed.txt", np.reshape(centres, (-1, 3)))
    return {"file": str(folder / "bed.txt"), "diameter": 1}


def judge(scene):
    files = {k: file.table for k, file in read_files(scene, World()).items()}
    refuse_trapped(scene, files, plan_batches(scene), World())


def grid(count):
    return np.indices((count,) * 3).reshape(3, -1).T + 0.5


@pytest.mark.parametrize(
    "fills",
    [
        [fill(CUBE, 400)],
        [fill(CUBE, 1100)],
        [fill(CUBE, 650), fill(CUBE, 290, 1.3)],
        [{"region": CUBE, "diameter": 1.0, "lattice": "sc"}],
    ],
    ids=["proposals", "sites", "relaxed", "lattice"],
)
def test_fills_keep_out_of_a_solid(tmp_path, fills):
    scene = scene_of(*fills, walls=[FLOOR, mesh_wall(tmp_path, cuboid(3, 9))])
    with warnings.catch_warnings(action="error"):
        bodies = place(scene)
    assert_well_placed(scene, bodies)
    assert not within(bodies.position, 3, 9).any()
    assert "count" in fills[0] or len(bodies) == 12**3 - 6**3


def test_a_bed_height_goes_round_a_solid(tmp_path):
    walls = [CUBE, mesh_wall(tmp_path, cuboid([4, 4, 0], [8, 8, 11]))]
    scene = scene_of({"region": CUBE, "diameter": 1.0, "height": 3}, walls=walls)
    assert scene.particles[0].count == pytest.approx(0.6 * 3 * (144 - 16) / (np.pi / 6), rel=0.01)


@pytest.mark.filterwarnings(STRADDLING)
def test_a_sealed_vessel_with_thick_walls_and_a_baffle_is_filled_in_its_room(tmp_path):
    skins = np.concatenate([cuboid(-0.7, 12.7), cuboid(0.5, 11.5)[:, ::-1], cuboid(4, 8)])
    centres = place(
        scene_of(fill(box(13.4, 13.4, 13.4, low=(-0.7, -0.7, -0.7)), 400), walls=[mesh_wall(tmp_path, skins)])
    ).position
    assert within(centres, 0.5, 11.5).all() and not within(centres, 4, 8).any()


def test_a_closed_vessel_is_filled_and_takes_a_given_bed(tmp_path):
    walls = [FLOOR, mesh_wall(tmp_path, cuboid(0, 12))]
    assert within(place(scene_of(fill(CUBE, 300), walls=walls)).position, 0, 12).all()
    pressed = (grid(12) - 6) * 1.02 + 6  # 11% of a diameter into the faces, edges and corners.
    judge(scene_of(given(tmp_path, pressed), walls=walls))
    judge(scene_of(given(tmp_path, [*grid(4), *grid(9) + 20]), walls=walls))  # Most are in another bed.


def test_closed_vessels_may_stand_side_by_side(tmp_path):
    walls = [box(4, 12, 12, low=(x, 0, 0)) for x in (0, 4, 8)]
    with warnings.catch_warnings(action="ignore"):
        x = place(scene_of(fill(CUBE, 300), walls=walls)).position[:, 0]
    assert np.histogram(x, [0, 4, 8, 12])[0].min() > 70
    judge(scene_of(given(tmp_path, grid(12)), walls=walls))


@pytest.mark.parametrize("kind", ["stirred", "thick"])
def test_a_vessel_gets_its_share_of_a_wider_region(tmp_path, kind):
    walls = {
        "stirred": [mesh_wall(tmp_path, cuboid(2, 10), "vessel"), cylinder(1, 8, base=(6, 6, 2))],
        "thick": [mesh_wall(tmp_path, np.concatenate([cuboid(1.8, 10.2), cuboid(2, 10)]), "shell"), FLOOR],
    }[kind]
    with pytest.warns(UserWarning, match="is on both sides of"):
        assert within(place(scene_of(fill(CUBE, 300), walls=walls)).position, 2, 10).sum() > 60


@pytest.mark.parametrize("holder", ["period", "bin in the same file"])
def test_the_only_wall_is_a_solid_if_something_holds_the_bodies_round_it(tmp_path, holder):
    insert, bin_ = cuboid(3, 9), box_triangles((0, 0, 0), (12, 12, 12), ("+z",))
    if holder == "period":
        keys = {"walls": [mesh_wall(tmp_path, insert)], "domain": periodic(12, 12, 12)}
    else:
        keys = {"walls": [mesh_wall(tmp_path, np.concatenate([bin_, insert]))]}
    assert not within(place(scene_of(fill(CUBE, 300), **keys)).position, 3, 9).any()


def test_an_inlet_fills_a_closed_vessel_that_moves_later():
    vessel = box(14, 14, 14, low=(-1, -1, 0)) | {"velocity": [1, 0, 0], "moving": [0.5, 1]}
    inlet = {"region": CUBE, "rate": 1000, "count": 20, "diameter": 1.0}
    simulation = start(scene_of(walls=[FLOOR, vessel], inlets=[inlet]))
    simulation.run(until=0.1)
    assert simulation.report.bodies == 20


def test_each_of_many_solids_is_examined_once(monkeypatch):
    examined, mesh = [], triangles.Mesh
    monkeypatch.setattr(triangles, "Mesh", lambda corners: examined.append(1) or mesh(corners))
    walls = [box(0.1, 0.1, 0.1, low=(0.3 * k, 5.5, 5.5)) for k in range(36)]
    place(scene_of(fill(CUBE, 20), walls=walls))
    assert len(examined) == len(walls)


def test_a_closed_ring_may_be_a_vessel(tmp_path):
    ring = mesh_wall(tmp_path, turned([8.3, 9.7, 9.7, 8.3, 8.3], [0, 0, 4, 4, 0], 48))
    angle = np.arange(40) * 2 * np.pi / 40
    centres = np.column_stack([9 * np.cos(angle), 9 * np.sin(angle), np.ones(40)])
    judge(scene_of(given(tmp_path, centres), walls=[ring]))
    judge(scene_of(given(tmp_path, [*centres, *grid(4)]), walls=[ring]))
    with pytest.raises(InputError, match=r"the body at \[9, 0, 1\]"):  # Now it is the shell round a bed.
        judge(scene_of(given(tmp_path, [centres[0], *grid(4)]), walls=[ring]))


def test_a_large_solid_that_may_be_meant_as_the_vessel_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="takes up only (29|30)% of the region"):
        place(scene_of(fill(CUBE, 100), walls=[FLOOR, mesh_wall(tmp_path, cuboid(2, 10))]))


def test_an_inlet_keeps_out_of_a_solid_where_that_now_is(tmp_path):
    block = mesh_wall(tmp_path, cuboid([0, -1, -1], [5, 13, 13]), velocity=[5, 0, 0])
    inlet = {"region": CUBE, "rate": 1000, "diameter": 1.0, "active": [0.8, 1]}
    simulation = start(scene_of(walls=[FLOOR, block], inlets=[inlet], gravity=[0, 0, 0]))
    simulation.run(until=0.9)
    x = simulation.frame().position[:, 0] - 5 * simulation.time
    assert len(x) > 80 and not ((x > 0) & (x < 5)).any()


@pytest.mark.parametrize("closed", [True, False])
def test_a_sphere_between_two_close_skins_is_refused_and_one_beside_them_is_not(tmp_path, closed):
    plate = box_triangles((0, 0, 2), (9, 9, 2.2), () if closed else ("+x", "-x", "+y", "-y"))
    walls = [mesh_wall(tmp_path, plate, "plate")]
    clear, caught = ({"radius": 0.5, "position": [4, 4, z]} for z in (2.25, 2.19))
    judge(scene_of(walls=walls, bodies=[clear, caught | {"fixed": True}]))
    judge(scene_of(walls=[walls[0] | {"active": [1, 2]}], bodies=[caught]))
    with pytest.raises(InputError, match=r"bodies\.1: the body at \[4, 4, 2\.19\] m .* walls\.plate"):
        judge(scene_of(walls=walls, bodies=[clear, caught]))


def test_a_planar_scene_may_have_a_box_thinner_than_its_bodies():
    cell, ball = box(9, 0.4, 9, low=(0, -0.2, 0)), {"radius": 0.5, "position": [4, 0, 4]}
    judge(scene_of(walls=[cell], bodies=[ball], domain={"plane": "xz"}))
    with pytest.raises(InputError, match="between its skins"):
        judge(scene_of(walls=[cell], bodies=[ball]))


def test_a_few_balls_on_a_closed_box_do_not_make_it_a_solid():
    balls = [{"radius": 0.5, "position": place} for place in ([2, 2, 0.5], [1, 1, 4.5], [3, 3, 4.5])]
    judge(scene_of(walls=[FLOOR, box(4, 4, 4)], bodies=balls))


def test_a_solid_put_into_a_given_bed_is_refused(tmp_path):
    walls = [FLOOR, mesh_wall(tmp_path, cuboid(3, 7), "insert")]
    with pytest.raises(InputError, match=r"particles\.0: 64 bodies, the first at \[3\.5, 3\.5, 3\.5\]"):
        judge(scene_of(given(tmp_path, grid(10)), walls=walls))
    judge(scene_of(given(tmp_path, grid(10)[~within(grid(10), 3, 7)]), walls=walls))
    with pytest.raises(InputError, match=r"bodies\.0"):
        judge(
            scene_of(fill(CUBE, 300), walls=[*walls, CUBE], bodies=[{"radius": 0.5, "position": [5, 5, 5]}])
        )


def test_check_refuses_it_too(tmp_path, capsys):
    (tmp_path / "scene.toml").write_text(
        "time.end = 1\nmaterials.m = { density = 1, friction = 0 }\n"
        'walls = [{ name = "plate", shape = "box", min = [0, 0, 0], max = [9, 9, 0.1] }]\n'
        "bodies = [{ radius = 1, position = [4, 4, 0.05] }]\n"
    )
    assert "walls.plate" in command_runner(capsys)(f"check {tmp_path / 'scene.toml'}", 2).err


@pytest.mark.skipif(not MESHES.exists(), reason="needs the shared meshes")
def test_the_shaft_of_a_real_screw_stays_empty():
    screw = {"shape": "mesh", "file": str(MESHES / "mercury_screw.stl"), "unit": "m"}
    region = box(400, 80, 80, low=(-400, -40, -40))
    with warnings.catch_warnings(action="error"):
        centres = place(
            scene_of(fill(region, 9000, 4.0), walls=[plane([0, 0, -50], [0, 0, 1]), screw])
        ).position
    assert np.hypot(centres[:, 1], centres[:, 2]).min() > 12.5  # The shaft's radius.
