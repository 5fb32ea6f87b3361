"""Cameras to zones to outputs, unattended. It needs the `live` extra."""
