"""The geometry of walls and regions on the host: distances, insides and volumes."""
