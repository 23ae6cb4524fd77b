"""The stages of a step for bodies of any shape, which scenes of plain spheres never load."""
