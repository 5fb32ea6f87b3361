"""The networks, one file each. See `edgecount.registry`."""
