"""NVRTC builds every kernel for real GPUs, which needs neither one nor a driver."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from busy_scenes import EVERY_LAW
from cluster_tools import RUNS_ALL
from hertz_scenes import ELASTIC, EVERY_SOFT_LAW, HERTZ, dumbbell
from law_scenes import STRIBECK
from rigid_scenes import box
from scenes import FLOOR, scene, sphere, start

from distsim.backend.gpu import GpuDevice
from distsim.backend.source import PACKAGE, read_source, read_text

nvrtc = pytest.importorskip("emulation.nvrtc", reason="needs the cuda12 or cuda13 extra")

PRIMITIVES = str(Path(__file__).with_name("primitives.cpp"))
KERNEL_FILES = sorted(
    str(path.relative_to(PACKAGE))
    for path in PACKAGE.rglob("*.cpp")
    if re.search(r"^\w*KERNEL ", read_text(str(path)), re.MULTILINE)
)


# The switches of the files that are loaded with no model's.
OWN_SWITCHES = {
    "joints/mechanisms.cpp": [
        {"PACK": 1, "WITH_PLANE": plane, "DOUBLE_PRECISION": double} for plane in (0, 1) for double in (0, 1)
    ],
    "contacts/manifolds/touches.cpp": [{}],
    "collision/bins.cpp": [{"PERIODIC": 0}, {"PERIODIC": 1}],
    "comparing/matrix.cpp": [{}],
}
ONLY_FOR = {
    False: ("sphere", "collision/walls"),
    True: ("manifolds", "clumps"),
}  # Parts of files' names.

# Bytes of stack or spills, for sm_90. A GPU sets a kernel's stack aside for every thread that it could hold.
# A ROW_KERNEL gets none, and any other that is not listed only a few.
USUAL_BUDGET = 64
BUDGETS = {
    "touch_bodies": 1024,
    "touch_walls": 1024,
    "find_walls": 1024,
    "locate": 1024,
    "locate_walls": 256,
    "link_walls": 256,
    "count_crossings": 256,
    "offsets_from_surface": 256,
}
ONLY_ON_A_CPU = {"colour_in_order"}


@cache
def model_switches(manifolds, everything, soft=False):
    keys = {"material": EVERY_LAW | STRIBECK, "solver": {"friction": "relaxed"}} if everything else {}
    bodies = [(box if manifolds else sphere)([0, 0, 1])]
    if soft:
        material = EVERY_SOFT_LAW if everything else ELASTIC
        keys, bodies = (
            {"material": material, "solver": HERTZ},
            [(dumbbell if manifolds else sphere)([0, 0, 1])],
        )
    if everything:
        keys["material"] = keys["material"] | {"wear": 1e-9}
    others = dict.fromkeys(("PERIODIC", "WITH_PLANE", "WITH_MESHES", "WITH_FLUID"), everything)
    others["WITH_FEW_SHAPES"] = everything and not (manifolds or soft)
    return start(scene(bodies, [FLOOR], **keys)).engine.model.switches | others


def variants(file):
    """For each geometry and precision: no switch, and all. The CPU's tests compile those between.

    Building is slow, so usually double precision goes only with all switches, and for spheres.
    """
    settings = OWN_SWITCHES.get(file) or [
        model_switches(manifolds, everything, file.startswith("soft")) | {"DOUBLE_PRECISION": double}
        for manifolds in (False, True)
        if not any(part in file for part in ONLY_FOR[not manifolds])
        for everything in (False, True)
        for double in (False, True)
        if (RUNS_ALL and not file.startswith("soft")) or double == (everything and not manifolds)
    ]
    return list(dict.fromkeys(read_source(file, GpuDevice.prelude, switches) for switches in settings))


def local_memory(source, architecture):
    return {name: needs.local_bytes for name, needs in nvrtc.resources(source, architecture).items()}


def budget(kernel, architecture):
    if kernel.kind == "ROW_KERNEL":
        return 0
    is_held = architecture == "sm_90" and kernel.name not in ONLY_ON_A_CPU
    return BUDGETS.get(kernel.name, USUAL_BUDGET) if is_held else math.inf


def test_the_kernel_files_are_found():
    assert KERNEL_FILES


@pytest.mark.parametrize("file", [*KERNEL_FILES, pytest.param(PRIMITIVES, id="primitives")])
def test_kernels_compile_and_keep_to_their_budgets_of_local_memory(file):
    sources = variants(file)
    older = sources if RUNS_ALL else []
    builds = [(source, "sm_90") for source in sources] + [(source, "sm_80") for source in older]
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda job: local_memory(*job), builds))
    for (source, architecture), used in zip(builds, reports, strict=True):
        assert set(used) == {kernel.name for kernel in source.kernels}
        over = {k.name: used[k.name] for k in source.kernels if used[k.name] > budget(k, architecture)}
        assert not over, f"{architecture}, {source.text.partition('//')[0]}"


def test_a_kernel_that_needs_a_stack_is_noticed(tmp_path):
    file = tmp_path / "table.cpp"
    file.write_text(
        "ROW_KERNEL table(int row, int range, In<int> at, Out<int> out) {\n"
        "    int table[64] = {};\n"
        "    table[at[row]] = row, out[row] = table[at[range]];\n"
        "}\n"
    )
    assert local_memory(read_source(str(file), GpuDevice.prelude, {}), "sm_80")["table"] >= 256


@pytest.mark.parametrize(("double", "piece", "pieces"), [(0, r"v4\.[fub]32", 2), (1, r"v2\.[fub]64", 4)])
def test_records_move_in_16_byte_pieces_and_nothing_is_fused_unasked(double, piece, pieces):
    source = read_source(PRIMITIVES, GpuDevice.prelude, {"DOUBLE_PRECISION": double})
    ptx = nvrtc.ptx(source, "sm_80")
    mix = ptx.partition(".entry mix_8_entry")[2].partition(".entry")[0]
    assert len(re.findall(rf"ld\.global\.{piece}", mix)) == pieces
    assert len(re.findall(rf"st\.global\.{piece}", mix)) == pieces
    assert not re.search(r"\.approx\.|div\.full", ptx)
    fused = {entry.partition("_entry")[0]: entry.count("fma.") for entry in ptx.split(".entry ")[1:]}
    # A kick asks for three for each moving word: one of its own, and one for each body.
    assert {name: count for name, count in fused.items() if count} == {"kick_4": 3 * 3, "kick_8": 3 * 6}
