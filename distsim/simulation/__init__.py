"""Scenes in motion: the public `Simulation`, its controls, and what it records."""
