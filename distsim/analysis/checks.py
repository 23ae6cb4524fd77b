"""Errors for options that several measurements take, and warnings about a result."""

import math
import sys
import warnings

from distsim.errors import InputError


def check_count(option: str, count: int | None, least: int, most: int) -> None:
    if count is not None and not least <= count <= most:
        raise InputError(f"{option} is {count}. Give a whole number from {least} to {most}.")


def check_length(option: str, length: float | None) -> None:
    if length is not None and not 0 < length < math.inf:
        raise InputError(f"{option} is {length:g}. Give a positive length in metres.")


def warn(message: str) -> None:
    """Attributed to the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("distsim.analysis."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
