"""Hard contact: the solvers for velocities and for overlaps."""
