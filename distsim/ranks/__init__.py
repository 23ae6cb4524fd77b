"""MPI ranks: how they are launched, their collective operations, and their timers."""
