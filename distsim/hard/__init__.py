"""Colouring, sweeps and the solvers built on them."""
