"""Run a probe in a process of its own, and keep what it found before it crashed or hung."""

from __future__ import annotations

import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from distsim.diagnosis.findings import Finding, brief

_GRACE_SECONDS = 5


def run_command(
    command: list[str], seconds: float, environment: Mapping[str, str], keep_files: bool = False
) -> tuple[str, str]:
    """What the command printed, and how it failed (empty if it did not)."""
    # A file, since a pipe would stay open for as long as any grandchild lives.
    with tempfile.TemporaryFile("w+", errors="replace") as printed:
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                env=os.environ | dict(environment),
                close_fds=not keep_files,
            )
        except OSError as error:
            return "", f"did not start ({error.strerror})"
        failure = _wait(child, seconds)
        printed.seek(0)
        return printed.read(), failure


def _wait(child: subprocess.Popen[bytes], seconds: float) -> str:
    try:
        status = child.wait(seconds)
    except subprocess.TimeoutExpired:
        child.terminate()  # A launcher needs the chance to end its ranks.
        try:
            child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
        return f"gave no answer in {seconds:g} s"
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"ended with status {status}" if status else ""


def run_probe(name: str, arguments: list[object], seconds: float, joins: bool) -> tuple[list[Finding], str]:
    """The findings of the generator `name` (module.function), and how it failed.

    The launcher lets one process take this rank's place in MPI: the one that `joins`, which inherits
    the launcher's socket.
    """
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as report:
        start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve(*sys.argv[1:])"
        command = [sys.executable, "-c", start, name, report.name, json.dumps(arguments)]
        environment = {} if joins else {"MPI4PY_RC_INITIALIZE": "0"}
        printed, failure = run_command(command, seconds, environment, keep_files=joins)
        findings = [Finding(*json.loads(line)) for line in report if line.endswith("\n")]
    if failure and printed.strip():
        failure += f": {brief(printed.splitlines()[-1] if 'Traceback (most' in printed else printed)}"
    return findings, failure


def serve(name: str, report: str, arguments: str) -> None:
    """The child's side of `run_probe`."""
    module, function = name.split(".")
    probe = getattr(importlib.import_module(f"distsim.diagnosis.{module}"), function)
    with Path(report).open("w", encoding="utf-8") as lines:
        for finding in probe(*json.loads(arguments)):
            print(json.dumps(finding), file=lines, flush=True)
