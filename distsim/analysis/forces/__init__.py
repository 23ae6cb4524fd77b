"""A bed's contact forces, its stress, and the loads on its walls."""
