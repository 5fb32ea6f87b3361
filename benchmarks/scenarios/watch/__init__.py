"""The benchmark of `edgecount watch`, and the rig that it shares with the tests."""
