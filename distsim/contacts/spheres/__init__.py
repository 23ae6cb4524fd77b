"""Rows of one point, for scenes of plain spheres."""
