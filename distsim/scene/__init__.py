"""The typed description of a simulation, and the files it comes from. Needs no MPI and no device."""

from distsim.scene.domain import Domain
from distsim.scene.flow import Inlet, Outlet
from distsim.scene.loading import load_scene
from distsim.scene.materials import Material
from distsim.scene.model import Scene
from distsim.scene.particles import ParticleFile, ParticleFill
from distsim.scene.regions import BoxRegion, Region
from distsim.scene.walls import BoxWall, ConeWall, CylinderWall, DiskWall, MeshWall, PlaneWall, Wall

# For distsim's own packages. Users take Scene and load_scene from the top level.
__all__ = [
    "BoxRegion",
    "BoxWall",
    "ConeWall",
    "CylinderWall",
    "DiskWall",
    "Domain",
    "Inlet",
    "Material",
    "MeshWall",
    "Outlet",
    "ParticleFile",
    "ParticleFill",
    "PlaneWall",
    "Region",
    "Scene",
    "Wall",
    "load_scene",
]
