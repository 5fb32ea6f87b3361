"""The former name of `scenarios.watch`."""
