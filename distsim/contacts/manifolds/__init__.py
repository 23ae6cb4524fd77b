"""Rows of up to four points, for scenes with shapes or joints."""
