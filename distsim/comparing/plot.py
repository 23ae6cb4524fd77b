"""The residual of each method, against iterations and against time."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from distsim.analysis.plots.canvas import as_plain, canvas, label
from distsim.comparing.trials import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES = [{"color": f"C{k}", "linestyle": dash} for dash in ("-", "--", ":", "-.") for k in range(10)]
_MOST_GROWTH = 1e3  # A method that diverges leaves the picture rather than flatten the others.


def draw_trials(trials: Sequence[Trial], details: str) -> Figure:
    figure, (by_count, by_time) = canvas("Solvers on one problem", details, panels=2)
    by_time.sharey(by_count)
    by_count.set_yscale("log")
    residuals = [np.ma.masked_outside(np.ma.masked_invalid(t.residual), 1e-200, 1e200) for t in trials]
    for trial, residual, line in zip(trials, residuals, itertools.cycle(_LINES)):
        failed = trial.outcome in ("breakdown", "diverged")
        style = {**line, "marker": "x" if failed else ".", "markevery": [-1]}
        name = as_plain(trial.method) + (f" ({trial.outcome})" if failed else "")
        by_count.plot(trial.iteration, residual, label=name, **style)  # type: ignore[arg-type]
        by_time.plot(1e3 * np.array(trial.seconds), residual, **style)  # type: ignore[arg-type]
    if (drawn := np.concatenate([residual.compressed() for residual in residuals])).size:
        by_count.set_ylim(drawn.min() / 2, 2 * min(drawn.max(), _MOST_GROWTH * drawn[0]))
    label(by_count, "Iterations", "Residual, rms over contacts (m/s)")
    label(by_time, "Time in the method (ms)", "")
    figure.legend(loc="outside right center")
    return figure
