"""The time step: its stages, its start and its saved state."""
