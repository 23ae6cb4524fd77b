"""`compare`, with two things that it does not record: the change of the impulses, and CPU time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import process_time
from typing import Any

from distsim.comparing import compare
from distsim.hard.methods import method_named
from distsim.hard.methods.problem import Method, Problem, Vector


def watch(
    run: Path, cases: Sequence[tuple[Any, ...]], iterations: int, tolerance: float = 0.0
) -> list[dict[str, Any]]:
    """A case is a method's name, with any ω and λ. `residual` and `change` start at iteration 0."""
    records: list[dict[str, Any]] = [{} for _ in cases]
    methods = [_watched(method_named(*case), record) for case, record in zip(cases, records, strict=True)]
    trials = compare(run, methods, iterations=iterations, tolerance=tolerance, device="cpu", threads=1)
    return [
        record | {"residual": trial.residual, "largest": trial.largest, "outcome": trial.outcome}
        for trial, record in zip(trials, records, strict=True)
    ]


def _watched(method: Method, record: dict[str, Any]) -> Method:
    def solve(problem: Problem) -> Iterator[Vector]:
        record.update(change=[0.0], seconds=0.0)
        before, began = problem.start, process_time()
        for x in method(problem):
            record["seconds"] += process_time() - began
            record["change"].append(math.sqrt(problem.dot(x - before, x - before)))
            yield x
            before, began = x, process_time()

    return solve
