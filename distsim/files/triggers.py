"""When output is due: at the first step that reaches its time, since no step is shortened."""

# Time is a running sum of steps. This covers its worst round-off over ten million of them.
_ALMOST = 1 - 1e-9


def reached(time: float, target: float) -> bool:
    """Whether `time` is at or past `target`, round-off allowed for."""
    return time >= target * _ALMOST


def passed_multiple(before: float, after: float, interval: float) -> bool:
    """Whether the step from `before` to `after` is the first to reach some multiple of `interval`.

    It keeps no state, so a run that stops and continues acts at the same steps.
    """
    shortened = interval * _ALMOST
    return after - before >= interval or after // shortened > before // shortened
