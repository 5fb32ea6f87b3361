"""Fitting the counter to one camera. `run.py` has the steps."""
