"""MPI ranks: how they are launched, what they share, and their time."""
