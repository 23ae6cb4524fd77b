"""Contact rows and their cone projections."""
