"""Void fraction: of a region, in profiles, on a grid, and round each body."""
