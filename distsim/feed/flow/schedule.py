"""When an inlet or outlet is open, and how much its rate allows by a given time."""

from __future__ import annotations

from distsim.scene import Inlet, Outlet

_ROUND_OFF = 1 + 1e-12  # So that 100 a second make 100 at one second, and not a step later.


def is_open(opening: Inlet | Outlet, before: float, now: float) -> bool:
    """Whether the step from `before` to `now` meets the opening's window."""
    start, end = opening.active
    return start < end and now * _ROUND_OFF >= start and before * _ROUND_OFF < end


def is_over(opening: Inlet | Outlet, now: float) -> bool:
    """Whether no step after `now` will."""
    start, end = opening.active
    return start == end or now * _ROUND_OFF >= end


def due(opening: Inlet | Outlet, now: float) -> float:
    """The bodies or kilograms due since it opened. Taken from the time, so that no error builds up."""
    start, end = opening.active
    return (opening.given_rate or 0.0) * max(min(now, end) * _ROUND_OFF - start, 0.0)
