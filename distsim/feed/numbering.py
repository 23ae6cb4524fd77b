"""The ids of a scene's first bodies."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence

from distsim.errors import InputError
from distsim.scene import Scene

MOST_BODIES = 2**31


def first_ids(scene: Scene, counts: Sequence[int], kept: Mapping[int, range]) -> tuple[list[int], int]:
    """What to add to the numbers of the bodies of each [[particles]], and the id after the last.

    `counts` has the bodies of each entry, which number theirs from 0. `kept` has the span of ids of those
    that bring their own, which get 0 unless an earlier such entry has the same ids. The others follow
    the [[bodies]], and so every id that an earlier run has used.
    """
    used: list[range] = []
    _check_ids_suffice(scene, "bodies", scene.body_ids.start, len(scene.bodies))
    offsets, free = [], scene.body_ids.stop
    for index, count in enumerate(counts):
        span = kept.get(index, range(count))
        if index in kept and not any(_overlap(span, other) for other in used):
            used.append(span)
            offsets.append(0)
            continue
        if index in kept:
            warnings.warn(
                f"{scene.origin}: particles.{index}: an earlier snapshot has the same ids, so these bodies "
                "get higher ones, in the same order.",
                stacklevel=2,
            )
        _check_ids_suffice(scene, f"particles.{index}", free, len(span))
        offsets.append(free - span.start)
        free += len(span)
    return offsets, free


def _overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def _check_ids_suffice(scene: Scene, entry: str, start: int, count: int) -> None:
    if start + count > MOST_BODIES:
        raise InputError(
            f"{scene.origin}: {entry}: {count:,} spheres are too many. A scene has ids for at most "
            f"{MOST_BODIES:,} bodies, so {max(MOST_BODIES - start, 0):,} would fit in this entry. "
            "Lower the count."
        )
