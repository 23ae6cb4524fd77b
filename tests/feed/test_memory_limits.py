"""A scene that cannot fit in the job's memory is refused before it takes any."""

import resource
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from fill_scenes import CUBE, box, cylinder, fill, place, plane, scene_of
from in_process import command_runner

from distsim import InputError, Simulation
from distsim.feed import initial, memory
from distsim.feed.batches import plan_batches
from distsim.feed.memory import MemoryLimits, host_limit
from distsim.ranks.world import World
from distsim.scene.geometry.crystal import Crystal

GIB = 2**30
SCENE = scene_of(fill(CUBE, 1))


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """With 64 GiB and no other limit. It returns a writer of its files."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (resource.RLIM_INFINITY,) * 2)
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)
    write({"proc/meminfo": f"MemTotal: {64 * 2**20} kB\nHugePages_Total: 0\nSwapTotal: 0 kB"})
    return write


class Ranks(World):
    """Ranks like this one, on the named nodes."""

    def __init__(self, nodes):
        super().__init__()
        self._nodes = nodes

    def gather(self, value):
        return [(node, value[1]) for node in self._nodes]


def test_ranks_on_a_node_share_its_memory():
    assert host_limit(Ranks("aaaa")).size == 64 * GIB
    assert host_limit(Ranks("aabbcc")).size == 3 * 64 * GIB


def test_swap_counts_where_it_may_be_used(machine):
    machine({"proc/meminfo": f"MemTotal: {8 * 2**20} kB\nSwapTotal: {2**20} kB"})
    assert host_limit(World()).size == 9 * GIB
    machine({"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": 2 * GIB})
    assert host_limit(World()).size == 3 * GIB
    machine({"sys/fs/cgroup/memory.swap.max": 0})
    assert host_limit(World()).size == 2 * GIB


@pytest.mark.parametrize(
    ("line", "file", "none"),
    [
        ("0::/job/task", "{}/memory.max", "max"),
        ("4:memory:/job/task", "memory/{}/memory.limit_in_bytes", 2**63 - 4096),
    ],
)
def test_a_control_group_above_the_process_limits_it(machine, line, file, none):
    machine({"proc/self/cgroup": f"5:cpu,cpuacct:/\n{line}"})
    machine(
        {
            f"sys/fs/cgroup/{file.format(group)}": size
            for group, size in (("job", 4 * GIB), ("job/task", none))
        }
    )
    assert host_limit(Ranks("aa")).size == 4 * GIB


def test_slurm_and_ulimit(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert host_limit(World()).size == 64 * GIB
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "2048")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert host_limit(World()).size == 16 * GIB
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (GIB, resource.RLIM_INFINITY))
    assert (host_limit(World()).size, host_limit(World()).source) == (GIB, "ulimit -v")


def test_what_cannot_fit_is_refused_and_what_may_not_gets_a_warning():
    with pytest.raises(
        InputError, match=r"particles\.1: 1,000,000,000 bodies.*250 GB.*68\.7 GB \(physical.*nodes"
    ):
        MemoryLimits(SCENE, World(), None).check({"particles.0": 5, "particles.1": 10**9})
    with pytest.warns(UserWarning, match="about 160 GB as a bed"):
        MemoryLimits(SCENE, World(), None).check({"particles.0": 2 * 10**8})


@pytest.mark.parametrize("kind", ["snapshot", "dump"])
def test_a_file_that_states_too_many_is_refused_unread(tmp_path, machine, monkeypatch, kind):
    path = tmp_path / "bed"
    if kind == "snapshot":
        Simulation(scene_of(fill(CUBE, 9)), "cpu", output=path).close()
    else:
        box_lines = "ITEM: BOX BOUNDS ff ff ff\n" + "0 9\n" * 3
        rows = "".join(f"{k} 1 1 0.5\n" for k in range(9))
        path.write_text(
            f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n9\n{box_lines}ITEM: ATOMS x y z radius\n{rows}"
        )
    scene = scene_of({"file": str(path)})
    machine({"proc/meminfo": "MemTotal: 2 kB"})
    monkeypatch.setattr(initial, "read_files", None)
    with pytest.raises(InputError, match=r"particles\.0: 9 bodies need at least 2\.25 kB"):
        place(scene)


def test_inlets_count_where_no_outlet_takes_their_bodies():
    inlet = {"name": "feed", "region": CUBE, "diameter": 1.0, "rate": 10**9}
    with pytest.raises(InputError, match=r"inlets\.feed: 500,000,000 bodies"):
        place(scene_of(inlets=[inlet | {"count": 5 * 10**8}]))
    with pytest.warns(UserWarning, match="1,000,000,000 bodies.*if all find room"):
        place(scene_of(inlets=[inlet]))
    with warnings.catch_warnings(action="error"):
        place(scene_of(inlets=[inlet | {"count": 5 * 10**8}], outlets=[{"below": -1}]))


def test_a_gpu_holds_the_bed_in_its_own_memory():
    card = SimpleNamespace(mem_info=(0, 16 * 10**9), id=0)
    gpu = SimpleNamespace(name="gpu", xp=SimpleNamespace(cuda=SimpleNamespace(Device=lambda: card)))
    with pytest.raises(InputError, match=r"16 GB \(GPU memory\).*more GPUs"):
        MemoryLimits(SCENE, World(), gpu).check({"particles.0": 7 * 10**7})


def test_check_does_not_count_the_sites_of_a_vast_lattice(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Crystal, "count", None)
    (tmp_path / "vast.toml").write_text(
        "time.end = 1\nmaterials.m = { density = 1, friction = 0 }\n[[particles]]\ncount = 2000000000\n"
        'diameter = 1\nlattice = "sc"\nregion = { shape = "box", min = [0, 0, 0], max = [1e3, 1e3, 1e3] }\n'
    )
    error = command_runner(capsys)(f"check {tmp_path / 'vast.toml'}", 2).err
    assert "at most 1,000,000,000 free lattice sites" in error


@pytest.mark.parametrize("lattice", ["sc", "bcc", "fcc", "hcp"])
@pytest.mark.parametrize("region", [box(40, 33, 36), cylinder(44, 30, axis=(1, 2, 9), base=(20, 20, 0))])
def test_counting_a_lattice_by_blocks_agrees_with_testing_every_site(lattice, region):
    walls = [plane([0, 0, 3], [0.1, 0, 1]), cylinder(9, 12, base=(9, 9, 9))]
    scene = scene_of({"region": region, "diameter": 1.0, "lattice": lattice}, walls=walls)
    crystal = plan_batches(scene)[0].crystal
    assert crystal.count() == len(crystal.sites(np.arange(crystal.nodes))[0])
