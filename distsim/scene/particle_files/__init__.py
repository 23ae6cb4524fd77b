"""Spheres from other programs' files, recognised by their content."""

from distsim.scene.particle_files.reading import ParticleSource, has_labels, read_particles
from distsim.scene.particle_files.rows import ParticleRows

__all__ = ["ParticleRows", "ParticleSource", "has_labels", "read_particles"]
