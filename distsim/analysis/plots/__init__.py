"""Labelled plots of each analysis. They need no display."""
