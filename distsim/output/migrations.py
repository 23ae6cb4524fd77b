"""Checkpoints of earlier formats, brought up to the present one."""

from __future__ import annotations

from typing import Any


def from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    output = values["output"]
    times = output.pop("snapshot_times")
    output.update(snapshots=len(times), last_snapshot=times[-1])
    return values
