"""Stops a run in which a wall or a motor leaves the bodies no room."""
