"""Cameras to zones to outputs, unattended. All but `flow` need the `live` extra."""
