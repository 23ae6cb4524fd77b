"""Contact rows: finding them on slabs, their history, and sweeps over them."""
