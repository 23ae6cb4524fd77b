"""Hertz–Mindlin contact: forces from overlaps, in many sub-steps over each step's rows."""
