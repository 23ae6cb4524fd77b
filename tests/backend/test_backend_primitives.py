"""The kernel language and the Device interface, against NumPy, on every device."""

import math
from pathlib import Path

import numpy as np
import pytest
from emulation.stand_in import emulated_gpu
from vector_widths import NARROWER, compile_for

from distsim.backend import gpu_kernels
from distsim.backend.device import TILE, Schedule
from distsim.backend.select import open_device
from distsim.backend.tally import Tally, from_fixed

KERNELS = str(Path(__file__).with_name("primitives.cpp"))

both_precisions = pytest.mark.parametrize("real", [np.float32, np.float64])


@pytest.fixture(params=["chosen", "3 threads", "emulated", "emulated, small grid", *NARROWER])
def backend(request, device, monkeypatch):
    """Each must give the bits that NumPy gives, and so the same bits as the others."""
    if request.param.startswith("emulated"):
        if "small" in request.param:
            monkeypatch.setattr(gpu_kernels, "MOST_BLOCKS", 2)
        with emulated_gpu():
            yield open_device("gpu", None, 0, 1)
        return
    if request.param in NARROWER:
        compile_for(request.param, monkeypatch)
    opened = open_device(
        device if request.param == "chosen" else "cpu", 3 if "3" in request.param else 1, 0, 1
    )
    yield opened
    opened.close()


def load(backend, real=np.float32):
    return backend.load(KERNELS, {"DOUBLE_PRECISION": real is np.float64})


def zeros(backend, shape, dtype):
    return backend.upload(np.zeros(shape, dtype))


def make_schedule(backend, counts, first, blocks, colours):
    """Also returns where the ranges start, with the end last."""
    counts = np.array(counts, np.int32)
    capacities = -(-counts // TILE) * TILE
    starts = np.concatenate([[0], np.cumsum(capacities)]).astype(np.int32)
    return Schedule(
        backend.upload(starts), backend.upload(counts), first, blocks, colours, capacities
    ), starts


@both_precisions
def test_arithmetic_is_exactly_rounded_and_never_fused(backend, real):
    a, b = np.random.default_rng(0).normal(0, 5, (2, 5000)).astype(real)
    out = zeros(backend, (len(a), 4), real)
    load(backend, real).arithmetic(len(a), backend.upload(a), backend.upload(b), 0.1, out)
    expected = np.stack([a * b + real(0.1), a / b, np.sqrt(abs(a)), np.floor(a)], axis=1)
    assert np.array_equal(backend.download(out), expected)


def test_rounding_to_real_is_not_optimised_away(backend):
    values, parts = np.random.default_rng(6).random((3, 3)), zeros(backend, (3, 2, 4), np.float32)
    load(backend).split_points(3, backend.upload(values), parts)
    coarse = values.astype(np.float32)
    expected = np.stack([coarse, values - coarse], axis=1).astype(np.float32)
    assert np.array_equal(backend.download(parts)[..., :3], expected)


def test_single_precision_subnormals_become_zero_in_kernels_only(backend):
    tiny = np.full(1, 1e-20, np.float32)
    out = zeros(backend, 4, np.float32)
    load(backend).arithmetic(1, backend.upload(tiny), backend.upload(tiny), 0.0, out)
    assert backend.download(out)[0] == 0
    assert (tiny * tiny)[0] > 0


def test_numbers_arrive_in_their_declared_types(backend):
    whole, fractional = zeros(backend, 4, np.int64), zeros(backend, 2, np.float64)
    load(backend).echo_numbers(1, np.int64(-7), -(2**40), 2**63 + 2**35, 0.1, 3, whole, fractional)
    assert backend.download(whole).tolist() == [-7, -(2**40), -(2**63) + 2**35, 35]
    assert backend.download(fractional).tolist() == [float(np.float32(0.1)), 3.0]


def test_wrong_arguments_are_refused(backend):
    add = load(backend).add_number
    with pytest.raises(TypeError, match="values must be a device array of int32"):
        add(4, 1, zeros(backend, 4, np.int64))
    with pytest.raises(TypeError, match="takes 2 arguments"):
        add(4, zeros(backend, 4, np.int32))
    with pytest.raises(TypeError, match="contiguous"):
        add(4, 1, zeros(backend, 8, np.int32)[::2])
    if backend.name == "cpu":
        with pytest.raises(TypeError, match="read-only"):
            add(4, 1, np.frombuffer(bytes(16), np.int32))


@pytest.mark.parametrize("count", [0, 1, 129, 4097])
def test_each_element_is_visited_once(backend, count):
    values = zeros(backend, count + 1, np.int32)
    load(backend).add_number(count, 3, values)
    assert backend.download(values).tolist() == [3] * count + [0]


def test_tasks(backend):
    starts = np.arange(101, dtype=np.int32) ** 2
    values = np.arange(starts[-1], dtype=np.int32)
    totals = backend.buffer("totals", 100, np.int64)
    load(backend).sum_run(100, backend.upload(starts), backend.upload(values), totals)
    assert np.array_equal(backend.download(totals), np.add.reduceat(values, starts[:-1]))


def test_atomics(backend):
    random, count = np.random.default_rng(1), 6000
    bins = random.integers(7, size=count, dtype=np.int32)
    tickets, counts, winners = (zeros(backend, size, np.int32) for size in (count, 7, count))
    arrays = tickets, counts, backend.upload(np.full(7, -1)), winners
    load(backend).contend(count, backend.upload(bins), *arrays)
    tickets, counts, owners, winners = map(backend.download, arrays)
    for k in range(7):
        members = bins == k
        assert sorted(tickets[members]) == list(range(members.sum())) == list(range(counts[k]))
        assert np.flatnonzero(members & (winners == 1)).tolist() == [owners[k]]


@pytest.mark.parametrize("count", [1, 33, 5000])
def test_tallies_and_sums_are_exact(backend, count):
    values = np.random.default_rng(2).integers(-(2**40), 2**39, count) * 2.0**-36  # Any sum of them is exact.
    bins = np.arange(count, dtype=np.int32) % 3
    tally, sums = Tally(backend, 2, 2), zeros(backend, (3, 2), np.int64)
    for _ in range(2):
        load(backend).measure(count, backend.upload(values), backend.upload(bins), tally.cleared(), sums)
        assert tally.read() == [values.max(), -values.min(), math.fsum(values), (values > 0).sum()]
    assert from_fixed(backend.download(sums)).tolist() == [2 * math.fsum(values[k::3]) for k in range(3)]


def test_tally_of_nothing(backend):
    tally = Tally(backend, 2, 2)
    nothing = [zeros(backend, 0, dtype) for dtype in (np.float64, np.int32, np.int64)]
    load(backend).measure(0, nothing[0], nothing[1], tally.cleared(), nothing[2])
    assert tally.read() == [-np.inf, -np.inf, 0, 0]


@pytest.mark.parametrize("room", [0, 700, 10_000])
def test_lists_grow_until_they_hold_every_entry(backend, room):
    repeats = np.random.default_rng(3).integers(4, size=3100, dtype=np.int32)
    entries = [(k << 32 | n, (k + n) % 2) for k, times in enumerate(repeats.tolist()) for n in range(times)]
    odd = backend.buffer("odd", 5, np.int64)

    def launch(even):
        odd.fill(0)
        load(backend).list_pairs(len(repeats), backend.upload(repeats), even, odd)

    even = backend.download(backend.collect("even", room, launch))
    assert sorted(even.tolist()) == [entry for entry, is_odd in entries if not is_odd]
    assert backend.download(odd)[0] == sum(is_odd for _, is_odd in entries)


@both_precisions
@pytest.mark.parametrize("words", [4, 8])
def test_rows_gather_and_scatter_colour_after_colour(backend, real, words):
    random, bodies = np.random.default_rng(4), 400
    counts = [5, 300, 0, 17, 1, 0, 260, 9]  # Two blocks of three colours, between ranges left alone.
    schedule, starts = make_schedule(backend, counts, first=1, blocks=2, colours=3)
    records = random.uniform(1, 2, (2, bodies + 1, words)).astype(real).reshape(-1, words)
    fields = random.uniform(1, 2, (starts[-1] // TILE, 2, TILE)).astype(real)
    gains, seen = fields[:, 0].ravel(), np.zeros(starts[-1], real)
    indices, expected = np.zeros(starts[-1], np.int32), records.copy()
    for index in range(1, 7):
        rows, base = slice(starts[index], starts[index] + counts[index]), (index - 1) // 3 * (bodies + 1)
        indices[starts[index] : starts[index + 1]] = base + bodies  # A spare record takes the tile's rest.
        chosen = indices[rows] = base + random.permutation(bodies)[: counts[index]]
        seen[rows] = expected[chosen, -1]
        expected[chosen] = np.sqrt(expected[chosen]) * gains[rows, None] + np.arange(words, dtype=real)
    fields, records = backend.upload(fields), backend.upload(records)
    getattr(load(backend, real), f"mix_{words}")(schedule, backend.upload(indices), fields, records)
    real_bodies = np.arange(len(expected)) % (bodies + 1) < bodies
    assert np.array_equal(backend.download(records)[real_bodies], expected[real_bodies])
    assert np.array_equal(backend.download(fields)[:, 1].ravel()[seen > 0], seen[seen > 0])


@both_precisions
@pytest.mark.parametrize("words", [4, 8])
def test_batches_of_rows_kick_their_two_records(backend, real, words):
    random, rows, moving = np.random.default_rng(5), 300, words // 4 * 3
    schedule, starts = make_schedule(backend, [rows], first=0, blocks=1, colours=1)
    records = random.integers(-9, 10, (2 * starts[-1], words)).astype(real)  # So that nothing rounds.
    ends = random.permutation(len(records)).astype(np.int32).reshape(-1, 2, TILE)
    a, b = (ends[:, side].ravel()[starts[0] :][:rows] for side in range(2))
    sign, factor = np.where(np.arange(words) < 3, -1, 1), moving + np.arange(moving) // 3
    relative = records[b] + sign * records[a]
    kicks = relative[:, :moving] * relative[:, -1:] + np.arange(moving)
    expected = records.copy()
    expected[a, :moving] += sign[:moving] * kicks * records[a][:, factor]
    expected[b, :moving] += kicks * records[b][:, factor]
    records = backend.upload(records)
    getattr(load(backend, real), f"kick_{words}")(schedule, backend.upload(ends), records)
    assert np.array_equal(backend.download(records)[[a, b], :], expected[[a, b], :])


@both_precisions
def test_rows_are_claimed_without_gaps(backend, real):
    counts = [700, 3, 0, 45]
    schedule, starts = make_schedule(backend, counts, first=0, blocks=2, colours=2)
    values = np.zeros(starts[-1], real)
    for start, count in zip(starts, counts, strict=False):
        values[start : start + count] = np.random.default_rng(count).normal(0, 100, count)
    kept_counts, kept, tally = (
        zeros(backend, 4, np.int32),
        zeros(backend, len(values), real),
        Tally(backend, 1, 1),
    )
    arguments = backend.upload(values), schedule.starts, kept_counts, kept, tally.cleared()
    load(backend, real).keep_positive(schedule, *arguments)
    for start, end, count in zip(starts, starts[1:], backend.download(kept_counts), strict=False):
        mine = values[start:end]
        assert sorted(backend.download(kept)[start : start + count]) == sorted(mine[mine > 0])
    assert tally.read() == [values.max(), values.astype(int).sum()]


@pytest.mark.parametrize(("count", "groups"), [(0, 0), (0, 3), (1, 1), (3000, 40), (20, 500)])
def test_group_is_stable(backend, count, groups):
    keys = np.random.default_rng(5).integers(max(groups, 1), size=count, dtype=np.int32)
    order, starts = map(backend.download, backend.group("keys", backend.upload(keys), groups))
    assert order.dtype == starts.dtype == np.int32
    assert order.tolist() == sorted(range(count), key=keys.__getitem__)
    assert starts.tolist() == [(keys < group).sum() for group in range(groups + 1)]


def test_programs_repeat_in_order_and_follow_their_arguments(backend):
    kernels, values = load(backend), backend.filled("values", 3000, np.int32)
    expected = np.zeros(3000, np.int32)
    for step, count, times in [(1, 3000, 3), (1, 3000, 0), (5, 3000, 2), (5, 10, 1), (1, 3000, 1), (1, 0, 2)]:
        calls = [kernels.add_number.bind(count, step, values), kernels.double_values.bind(count, values)]
        backend.program(calls)(times)
        for _ in range(times):
            expected[:count] = (expected[:count] + step) * 2
        assert np.array_equal(backend.download(values), expected)


def test_a_program_keeps_its_arrays_alive_and_reads_counts_when_it_runs(backend):
    schedule, _ = make_schedule(backend, [320], first=0, blocks=1, colours=1)
    kept_counts, kept, tally = (
        zeros(backend, 1, np.int32),
        zeros(backend, 320, np.float32),
        Tally(backend, 1, 1),
    )
    keep, others = load(backend).keep_positive, (schedule.starts, kept_counts, kept, tally.words)
    program = backend.program([keep.bind(schedule, backend.upload(np.ones(320, np.float32)), *others)])
    backend.upload(np.zeros(320, np.float32))  # It would take the memory, were that free.
    for count in (320, 0, 48):
        schedule.counts.fill(count)
        kept_counts.fill(0)
        program(1)
        assert backend.download(kept_counts)[0] == count


def test_buffers_keep_their_content_until_they_grow(backend):
    backend.filled("rows", (100, 2), np.int32, 7)
    assert backend.download(backend.buffer("rows", 150, np.int32)).tolist() == [7] * 150
    assert backend.buffer("rows", 10_000, np.int32).shape == (10_000,)


def test_a_closed_device_still_works(backend):
    values = zeros(backend, 5000, np.int32)
    program = backend.program([load(backend).add_number.bind(5000, 2, values)])
    backend.close()
    program(2)
    assert backend.download(values).tolist() == [4] * 5000
