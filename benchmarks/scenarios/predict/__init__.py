"""The benchmark of `edgecount predict` as a whole, against decoding and the network alone."""
