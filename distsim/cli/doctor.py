"""`distsim doctor`: is this machine, or this job, ready to run?"""

from __future__ import annotations

import json
import time
from typing import TYPE_CHECKING, Annotated

import typer

from distsim.cli.options import Device, Json
from distsim.cli.reporting import is_first_task
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.diagnosis.findings import Finding

_MOST_RANKS_NAMED = 8
_LONGEST_TIMEOUT = 86400


def doctor(
    device: Annotated[Device, typer.Option(help="What to test; with gpu, having none is a fault.")] = (
        Device.AUTO
    ),
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="When to give up on a check.")] = 300,
    as_json: Json = False,
) -> None:
    """Check MPI, HDF5, the compiler and the GPUs, and run a self-test. Start it as you would a run."""
    from distsim.diagnosis.examination import examine
    from distsim.diagnosis.findings import faulty

    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(f"--timeout {timeout:g}: give seconds, above 0 and up to {_LONGEST_TIMEOUT}.")
    findings = examine(device.value, timeout)
    faults = faulty(findings)
    if not is_first_task():
        if faults:
            time.sleep(2)  # A launcher may end every rank once one has gone, before the first has printed.
        return
    if as_json:
        checks = [finding._asdict() for finding in findings]
        print(json.dumps({"ok": not faults, "checks": checks}), flush=True)
    else:
        verdict = f"Faults: {', '.join(faults)}." if faults else "Ready to run."
        print(*map(_describe, findings), verdict, sep="\n", flush=True)
    if faults:
        raise typer.Exit(1)


def _describe(finding: Finding) -> str:
    ranks = ", ".join(map(str, finding.ranks[:_MOST_RANKS_NAMED]))
    if len(finding.ranks) > _MOST_RANKS_NAMED:
        ranks += f" and {len(finding.ranks) - _MOST_RANKS_NAMED} more"
    line = f"{finding.check:<16}{finding.status:<9}{f'rank {ranks}: ' if ranks else ''}{finding.detail}"
    return f"{line}\n{'':<25}{finding.remedy}" if finding.remedy else line
