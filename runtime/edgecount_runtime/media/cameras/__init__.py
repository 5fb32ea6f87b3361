"""Live sources, a file for each kind. Each has a `connect` that gives its packets."""
