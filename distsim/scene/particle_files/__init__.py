"""Spheres from other programs' files, recognised by their content."""

from distsim.scene.particle_files.reading import ParticleRows, ParticleSource

__all__ = ["ParticleRows", "ParticleSource"]
