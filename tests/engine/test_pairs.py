"""The broad phase against brute force, and the colouring against its definition."""

import itertools
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vector_widths import NARROWER, compile_for

from distsim.backend.select import open_device
from distsim.collision.bins import Bins
from distsim.contacts.colouring import Colouring

opened = cache(lambda kind: open_device(kind, 2, 0, 1))


def decode(entries):
    """(first, second, image), as records.h packs them."""
    high, low = (entries >> 32) & 0xFFFFFFFF, entries & 0xFFFFFFFF
    return np.column_stack([high % 2**28, low % 2**28, high >> 28 << 4 | low >> 28]).tolist()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**31),
    count=st.integers(0, 250),
    extent=st.tuples(*[st.sampled_from([0.0, 3.0, 8.0, 30.0])] * 3),
    ratio=st.sampled_from([1, 2, 20]),
    stray=st.sampled_from([0, 1e3, -1e6]),
    axis=st.integers(0, 2),
    periodic=st.booleans(),
)
def test_bins_find_exactly_the_overlapping_pairs(request, seed, count, extent, ratio, stray, axis, periodic):
    device, random = opened(request.config.getoption("--device")), np.random.default_rng(seed)
    size = np.where(random.random(count) < 0.05, ratio, random.choice([1, 0.7], count)) / 2
    envelope = np.column_stack([random.random((count, 3)) * extent, size]).astype(np.float32)
    envelope[:2, :3] += stray
    turns = np.array(list(itertools.product([0, 1, -1], repeat=3)))[: 27 if periodic else 1]
    shifts, first_ghost = (turns * np.maximum(extent, 1)).astype(np.float32), count - count // 5

    entries = Bins(device, axis, 1.0, periodic).pairs(
        device.upload(envelope), 0, first_ghost, device.upload(shifts)
    )

    found = [
        (a, b, *turns[k]) if a < b else (b, a, *-turns[k]) for a, b, k in decode(device.download(entries))
    ]
    apart = envelope[None, :, None, :3].astype(float) - envelope[:, None, None, :3] + shifts
    gap = np.linalg.norm(apart, axis=-1) - (size[:, None] + size)[..., None]

    def within(limit):
        return {(a, b, *turns[k]) for a, b, k in np.argwhere(gap < limit) if a < b and a < first_ghost}

    assert len(set(found)) == len(found)
    assert within(-1e-5) <= set(found) <= within(1e-5)


@pytest.mark.parametrize("flag", NARROWER)
def test_narrower_vectors_find_the_same_pairs(monkeypatch, flag):
    compile_for(flag, monkeypatch)
    random = np.random.default_rng(1)
    size = random.choice([0.4, 0.5, 1.5], 901, p=[0.45, 0.45, 0.1])
    envelope = np.column_stack([random.random((901, 3)) * [9, 30, 4], size]).astype(np.float32)

    bins = Bins(open_device("cpu", 1, 0, 1), 2, 1.0, periodic=False)
    found = decode(bins.pairs(envelope, 0, len(size), np.zeros((1, 3), np.float32)))

    gap = np.linalg.norm(envelope[:, None, :3] - envelope[:, :3], axis=-1) - size[:, None] - size
    assert abs(gap).min() > 1e-5
    assert sorted(sorted(pair[:2]) for pair in found) == np.argwhere(np.triu(gap < 0, 1)).tolist()


def greedy_colours(edges, key):
    taken, colours = {}, np.zeros(len(key), int)
    for edge in np.argsort(key):
        ends = [taken.setdefault(vertex, set()) for vertex in edges[edge]]
        colours[edge] = next(c for c in itertools.count() if c not in ends[0] and c not in ends[1])
        for end in ends:
            end.add(colours[edge])
    return colours


@pytest.mark.parametrize(("vertices", "count"), [(2, 1), (200, 900), (12, 900)])
def test_both_colourings_are_greedy_in_key_order_with_no_cap(device, vertices, count):
    device, random = opened(device), np.random.default_rng(count)
    edges = np.array([random.choice(vertices, 2, replace=False) for _ in range(count)])
    key = random.integers(0, 2**63, count).astype(np.uint64) * np.uint64(2)
    key[::2] >>= np.uint64(33)  # Alike in the bits that the radix passes see.
    packed, keys = device.upload(edges[:, 0] << 32 | edges[:, 1]), device.upload(key)
    colouring, expected = Colouring(device), greedy_colours(edges, key)
    one_block = device.upload(np.zeros(count, np.int32))
    for run in (colouring.in_rounds, lambda *graph: colouring.in_order(*graph, one_block, 1)):
        colour = device.upload(np.zeros(count, np.int32))
        colours = run(packed, keys, vertices, colour)
        assert device.download(colour).tolist() == expected.tolist()
        assert colours == expected.max() + 1
