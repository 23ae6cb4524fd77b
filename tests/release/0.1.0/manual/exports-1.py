from core_openmc import pebble_lattice

lattice, low, high = pebble_lattice({"fuel": fuel_universe, "graphite": graphite_universe}, helium)
