"""A CPU's waves keep the order in which each body meets the parts of a pass."""

import itertools

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import fingerprint, start

from distsim.contacts import geometry, waves

BODIES, INNER, SEAMS = range(3)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 2), min_size=2, max_size=12), st.integers(1, 5), st.booleans())
def test_each_part_is_done_once_and_after_those_that_it_needs(sizes, threads, exchanging):
    starts = [0, *itertools.accumulate(sizes)]
    when = {}
    for stage, of_threads in enumerate(waves._plan(starts, threads, exchanging)):
        assert len(of_threads) <= threads
        for thread, pieces in enumerate(of_threads.tolist()):
            for turn, (part, first, end) in enumerate(pieces):
                for element in range(first, end):
                    assert (part, element) not in when
                    when[part, element] = stage, thread, turn
    assert len(when) == starts[-1] + 2 * len(sizes)

    def precedes(one, other):
        return when[one][0] < when[other][0] or (when[one][:2] == when[other][:2] and when[one] < when[other])

    filled = np.flatnonzero(sizes).tolist()
    for block, above in zip(filled, filled[1:] + filled[:1], strict=True):  # As in a ring.
        assert all(precedes((BODIES, body), (INNER, block)) for body in range(*starts[block : block + 2]))
        assert precedes((INNER, block), (SEAMS, block))
        assert precedes((INNER, above), (SEAMS, block))
    for end in filled[:1] + filled[-1:] if exchanging else []:
        assert when[INNER, end][0] == 0


@pytest.mark.parametrize(
    ("name", "threads"),
    [(name, 1) for name in BUSY_SCENES if name not in ("three spheres", "nothing")] + [("pour", 3)],
)
def test_small_blocks_change_no_bit(name, threads, monkeypatch):
    def run(threads):
        simulation = start(BUSY_SCENES[name](), threads=threads)
        in_waves = False
        for _ in range(25):
            simulation.step()
            in_waves |= simulation.engine.contacts.graph.rows.wave is not None
        return fingerprint(simulation), in_waves

    whole, in_waves = run(1)
    assert not in_waves
    monkeypatch.setattr(geometry, "_PAIRS_PER_BLOCK", 10)
    monkeypatch.setattr(geometry, "_PAIRS_PER_THREAD", 10)
    assert run(threads) == (whole, True)
