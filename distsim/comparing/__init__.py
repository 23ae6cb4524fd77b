"""Running several solvers on one problem: a frozen step, or an FCLib file."""

from distsim.comparing.comparison import compare
from distsim.hard.methods.problem import Breakdown, Sweep

__all__ = ["Breakdown", "Sweep", "compare"]
