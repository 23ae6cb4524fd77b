"""All the checks in order. This process loads nothing that they examine."""

from __future__ import annotations

from distsim.diagnosis.findings import CHECKS, REMEDIES, Finding, faulty
from distsim.diagnosis.probes import try_launcher
from distsim.diagnosis.subprocesses import run_probe
from distsim.ranks import environment


def examine(device: str, seconds: float) -> list[Finding]:
    """Each check may take `seconds`."""
    own = [_probe(check, device, seconds) for check in ("mpi", "hdf5", "compiler", "gpu")]
    alone = not environment.first_set(*environment.RANK, *environment.SIZE)
    if alone:
        skipped = Finding("launcher", "skipped", "needs MPI")
        own.append(try_launcher(seconds) if own[0].status == "ok" else skipped)
    findings, failure = run_probe("collective.examine", [device, own, alone], seconds, joins=True)
    shared = {finding.check for finding in findings}
    findings += [finding for finding in own if finding.check not in shared]
    missing = [check for check in CHECKS if all(finding.check != check for finding in findings)]
    if failure:  # The checks end in order, so the first without a finding is the one that failed.
        check = missing.pop(0) if missing else "mpi"
        remedy = REMEDIES["mpi" if check == "cuda_aware_mpi" else check]  # It is the first to start MPI.
        findings.append(Finding(check, "fault", f"the check {failure}", remedy))
    findings += [Finding(check, "skipped", f"needs {', '.join(faulty(findings))}") for check in missing]
    return sorted(findings, key=lambda finding: CHECKS.index(finding.check))


def _probe(check: str, device: str, seconds: float) -> Finding:
    findings, failure = run_probe(f"probes.{check}", [device], seconds, joins=False)
    return findings[0] if findings else Finding(check, "fault", f"the check {failure}", REMEDIES[check])
