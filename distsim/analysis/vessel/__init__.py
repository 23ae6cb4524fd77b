"""The space that a scene's walls leave for the bed, in upright axes."""
