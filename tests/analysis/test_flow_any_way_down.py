"""One silo, turned or mirrored so that gravity lies along each axis in turn."""

import json

import numpy as np
import pytest
from synthetic_beds import DIAMETER, frame_of, lattice, lattice_in_tube, scene_with, write_run
from synthetic_runs import EVENT_COLUMNS, MASS, bodies, write_rows
from typer.testing import CliRunner

from distsim.analysis import (
    discharge_rate,
    flow_field,
    mixing_index,
    open_run,
    residence_times,
    surface_angle,
)
from distsim.analysis.flow.channels import Channels
from distsim.analysis.pictures.fields import FIELDS
from distsim.analysis.plots.flow import channels_figure, flow_figure
from distsim.analysis.vertical import vertical_of
from distsim.cli.app import app
from distsim.errors import InputError

# Where the silo's own x, y and z lie in the scene. Half are mirror images.
TURNS = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[1, 0, 0], [0, 1, 0], [0, 0, -1]],
    "x": [[0, 0, 1], [0, 1, 0], [1, 0, 0]],
    "-x": [[0, -1, 0], [0, 0, 1], [-1, 0, 0]],
    "y": [[0, 0, 1], [1, 0, 0], [0, 1, 0]],
    "-y": [[-1, 0, 0], [0, 0, 1], [0, -1, 0]],
}
SHIFT = np.array([2.0, 1.0, 3.0])  # of the middle of the orifice, in the silo's axes
RADIUS, LAYERS, SPEED, SWIRL = 0.3, 6, 0.12, 0.2
BED = lattice_in_tube(RADIUS, layers=LAYERS)
IN_A_LAYER = len(BED) // LAYERS


class Silo:
    """A plug that sinks one layer between snapshots. What leaves the bottom comes back at the top."""

    def __init__(self, folder, up):
        self.turn, self.name, self.sign = np.array(TURNS[up], float), up[-1], -1 if "-" in up else 1
        self.axis, self.folder = "xyz".index(self.name), folder
        along = {"axis": self.turn[2].tolist(), "radius": RADIUS}
        walls = [
            {"shape": "cylinder", "base": self.place([0, 0, 0]), "height": 2, **along},
            {"shape": "disk", "centre": self.place([0, 0, 0.06]), "inner_radius": 0.29, **along},
        ]
        drain = {"region": {"shape": "cylinder", "base": self.place([0, 0, -0.5]), "height": 0.5, **along}}
        self.scene = scene_with(walls, (), gravity=(-9.81 * self.turn[2]).tolist(), outlets=[drain])
        velocity = (np.cross([0, 0, SWIRL], BED) - [0, 0, SPEED]) @ self.turn
        tables, events, height = [], [], LAYERS * DIAMETER
        for k in range(10):
            laps, z = np.divmod(BED[:, 2] - k * DIAMETER, height)
            position = np.array(self.place(np.c_[BED[:, :2], z]))
            tables.append(bodies(position, velocity=velocity, passes=-laps.astype(np.int32)))
            for body in np.flatnonzero(z < DIAMETER) if k < 9 else ():
                for kind, level, more in (("remove", 0, 0), ("insert", height, 1)):
                    place = self.place([*BED[body, :2], level])
                    events.append([k / 2 + 0.25, kind, "outlet0", body, more - int(laps[body]), *place, MASS])
        write_run(folder, tables, self.scene)
        write_rows(folder / "events.csv", EVENT_COLUMNS, events)
        self.run = open_run(folder)

    def place(self, own):
        return ((own + SHIFT) @ self.turn).tolist()

    def level(self, height):
        return self.sign * (height + SHIFT[2])

    @property
    def centre(self):
        return tuple(np.delete(SHIFT @ self.turn, self.axis))


@pytest.fixture(scope="module", params=TURNS)
def silo(request, tmp_path_factory):
    return Silo(tmp_path_factory.mktemp("silo"), request.param)


def test_the_field_is_in_the_scenes_coordinates(silo):
    field = flow_field(silo.run[-3:], start=0, cell=DIAMETER)
    assert (field.view, field.centre) == (f"r{silo.name}", pytest.approx(silo.centre))
    assert field.edges[1][[0, -1]] == pytest.approx(sorted(map(silo.level, (0, LAYERS * DIAMETER))))
    filled = field.samples > 0
    np.testing.assert_allclose(field.velocity[filled][:, ::2] - [0, -silo.sign * SPEED], 0, atol=1e-7)
    spin = silo.sign * np.linalg.det(silo.turn) * SWIRL
    assert field.velocity[0, 0, 1] == pytest.approx(spin * DIAMETER / 2**0.5, rel=1e-6)
    start, end = field.streamlines[3].points[[0, -1], 1]
    assert (start, end) == pytest.approx((silo.level(LAYERS * DIAMETER), silo.level(0)), abs=DIAMETER)
    assert flow_figure(field).axes[0].yaxis_inverted() == (silo.sign < 0)


def test_a_view_through_the_depth_is_named_by_the_scenes_axes(silo):
    across = "y" if silo.name == "x" else "x"
    field = flow_field(silo.run[-1:], view="".join(sorted(across + silo.name)), cell=DIAMETER)
    assert field.view == across + silo.name
    assert field.edges[0].mean() == pytest.approx((SHIFT @ silo.turn)["xyz".index(across)])
    if silo.name != "z":
        with pytest.raises(InputError, match="is level"):
            flow_field(silo.run[-1:], view="xyz".replace(silo.name, ""))


def test_channels_take_the_plugs_time(silo):
    channels = Channels(flow_field(silo.run[-3:], start=0, cell=DIAMETER, centre=silo.centre), 3)
    assert channels.transit_times == pytest.approx([LAYERS * DIAMETER / SPEED] * 3, rel=1e-6)
    assert channels.z[0] == pytest.approx(silo.level(DIAMETER / 2))
    assert channels_figure(channels).axes[0].yaxis_inverted() == (silo.sign < 0)


def test_the_rate_through_the_outlet_and_through_a_plane(silo):
    for plane in (None, silo.level(0.2)):
        result = discharge_rate(silo.run, plane=plane)
        assert (result.mass_rate, result.state) == (pytest.approx(2 * IN_A_LAYER * MASS), "flowing")
    assert result.where == f"{silo.name} = {plane:g} m"


def test_residence_by_distance_from_the_vertical(silo):
    result = residence_times(silo.run)
    assert result.centre == pytest.approx(silo.centre)
    assert result.edges[-1] == pytest.approx(np.hypot(*BED[:, :2].T).max())
    assert result.overall.median == pytest.approx(LAYERS * DIAMETER / SPEED)


@pytest.mark.filterwarnings("ignore:.*the index is noisy")
def test_mixing_follows_the_halves_by_height(silo):
    result = mixing_index(silo.run[::LAYERS], cell=3 * DIAMETER)
    assert (result.by, result.index.tolist()) == (silo.name, pytest.approx([0, 0]))


def test_a_crater_is_hollow(silo):
    position = lattice("cubic", (24, 24, 12)) - [0.72, 0.72, 0]
    position[:, 2] += np.repeat(np.random.default_rng(0).uniform(0, DIAMETER, 24 * 24), 12)
    position = position[position[:, 2] < 0.15 + 0.5 * np.hypot(*position[:, :2].T)]
    result = surface_angle(frame_of(silo.place(position), scene=silo.scene))
    assert (result.shape, result.is_hollow) == ("cone", True)
    assert result.angle == pytest.approx(np.degrees(np.arctan(0.5)), abs=1.5)
    assert result.fitted[result.distance.argmin()] == pytest.approx(silo.level(0.2), abs=DIAMETER)


def test_a_bed_that_has_just_arched_is_jammed(silo, tmp_path):
    """With no outlet, the plane is the orifice's."""
    plate = silo.scene.walls[1].model_copy(update={"inner_radius": 0.07})
    scene = silo.scene.model_copy(update={"walls": (silo.scene.walls[0], plate), "outlets": ()})
    bed = lattice_in_tube(RADIUS, layers=14) + np.array([0, 0, 0.06])
    core = np.hypot(*bed[:, :2].T) < DIAMETER
    tables = [bodies(silo.place(bed - np.outer(core, [0, 0, 0.24 * k]))) for k in range(3)]
    gone = core & (bed[:, 2] < 0.54)
    tables[2].position[gone] -= silo.turn[2]
    with pytest.warns(UserWarning, match="jammed|rough|few|steady"):
        result = discharge_rate(open_run(write_run(tmp_path, tables, scene)))
    assert (result.plane, result.bodies, result.state) == (pytest.approx(silo.level(0.06)), 32, "jammed")


def test_pictures_stand_the_silo_up(silo):
    frame = silo.run[0]
    assert vertical_of(frame).up.tolist() == silo.turn[2].tolist()
    np.testing.assert_allclose(FIELDS["r"].values(frame), np.hypot(*(BED + SHIFT)[:, :2].T))


def test_the_commands_name_the_scenes_axes(silo, tmp_path):
    def columns(command):
        path = tmp_path / f"{command}.csv"
        result = CliRunner().invoke(
            app, ["analyze", command, str(silo.folder), "--start", "4.5", "--csv", str(path)]
        )
        assert result.exit_code == 0, result.output
        return path.read_text().split("\n")[0].split(",")

    name = silo.name
    assert columns("flow")[:7] == ["r_lo", "r_hi", f"{name}_lo", f"{name}_hi", "vr", "vtheta", f"v{name}"]
    assert columns("channels")[:2] == [name, "r0"]


def test_a_planar_run_in_xy(tmp_path):
    position = lattice("cubic", (6, 10, 1)) * [1, 1, 0]
    scene = scene_with([], (), gravity=[0, -9.81, 0], domain={"plane": "xy"})
    table = bodies(position, velocity=np.tile([0.1, -0.3, 0], (60, 1)))
    field = flow_field(open_run(write_run(tmp_path, [table], scene)))
    assert field.view == "xy"
    np.testing.assert_allclose(field.velocity - [0.1, 0, -0.3], 0, atol=1e-7)


def test_a_particle_file_is_told_its_vertical_and_its_periodic_faces(tmp_path):
    rows = [[*place, 0.03, 0, -0.3, 0] for place in lattice("cubic", (12, 6, 6))]
    write_rows(bed := tmp_path / "bed.csv", ("x", "y", "z", "radius", "vx", "vy", "vz"), rows)

    def output(*words):
        result = CliRunner().invoke(app, [*words, str(bed), "--periodic", "z=0:0.36"])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert json.loads(output("analyze", "flow", "--up", "y", "--json"))["view"] == "xy"
    surface = json.loads(output("analyze", "surface", "--up", "y", "--json"))
    assert surface["angle_degrees"] == pytest.approx(0, abs=0.01)
