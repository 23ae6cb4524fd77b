"""The typed description of a simulation, and the files it comes from. Needs no MPI and no device."""

# These names are for distsim's own packages. Users take Scene and load_scene from the top level.
# mypy: implicit-reexport
# ruff: noqa: F401

from distsim.scene.domain import Domain
from distsim.scene.flow import Inlet, Outlet
from distsim.scene.loading import load_scene
from distsim.scene.materials import Material
from distsim.scene.model import Scene
from distsim.scene.particles import ParticleFile, ParticleFill
from distsim.scene.regions import BoxRegion, Region
from distsim.scene.walls import BoxWall, ConeWall, CylinderWall, DiskWall, MeshWall, PlaneWall, Wall
