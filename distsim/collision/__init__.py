"""The geometry of collision: bins, walls and convex parts."""
