"""A frame as a file for another program. The extension chooses the format."""
