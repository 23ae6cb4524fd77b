"""NVRTC builds every kernel for real GPUs, which needs neither one nor a driver."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from scenes import FLOOR, scene, start

from distsim.backend.gpu import GpuDevice
from distsim.backend.source import PACKAGE, read_source, read_text

nvrtc = pytest.importorskip("emulation.nvrtc", reason="needs the cuda12 or cuda13 extra")

PRIMITIVES = str(Path(__file__).with_name("primitives.cpp"))
KERNEL_FILES = sorted(
    str(path.relative_to(PACKAGE))
    for path in PACKAGE.rglob("*.cpp")
    if re.search(r"^\w*KERNEL ", read_text(str(path)), re.MULTILINE)
)


@cache
def model_switches():
    return set(start(scene(walls=[FLOOR])).engine.model.switches)


def switches_of(file):
    """The model's, unless the file is only ever loaded straight from a device, with its own."""
    python = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    direct = re.findall(rf'\.load\(\s*"{re.escape(file)}"([^)]*)\)', python)
    own = set(re.findall(r'"([A-Z_]+)"', "".join(direct)))
    only_own = 0 < len(direct) == python.count(f'"{file}"') and all(
        '"' in arguments or not arguments for arguments in direct
    )
    return own if only_own else own | model_switches()


def variants(file):
    """In each precision: no switch, and all. The CPU's tests compile the combinations between."""
    names = switches_of(file)
    precisions = (0, 1) if "DOUBLE_PRECISION" in names else (0,)
    settings = [
        {name: name in on for name in names} | {"DOUBLE_PRECISION": double}
        for on in [(), names]
        for double in precisions
    ]
    return list({read_source(file, GpuDevice.prelude, switches) for switches in settings})


def local_memory(source, architecture):
    return {name: needs.local_bytes for name, needs in nvrtc.resources(source, architecture).items()}


def test_the_kernel_files_are_found():
    assert KERNEL_FILES


@pytest.mark.parametrize("file", [*KERNEL_FILES, pytest.param(PRIMITIVES, id="primitives")])
def test_kernels_compile_and_the_hot_ones_stay_in_registers(file):
    sources = sorted(variants(file), key=lambda source: source.text)  # The one with no switch is first.
    older = sources if os.environ.get("DISTSIM_TEST_ALL") == "true" else sources[:1]
    builds = [(source, "sm_90") for source in sources] + [(source, "sm_80") for source in older]
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda job: local_memory(*job), builds))
    for (source, architecture), used in zip(builds, reports, strict=True):
        assert set(used) == {kernel.name for kernel in source.kernels}
        spilling = [k.name for k in source.kernels if k.kind == "ROW_KERNEL" and used[k.name]]
        assert not spilling, f"{architecture}, {source.text.partition('//')[0]}"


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
