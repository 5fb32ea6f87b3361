"""Fitting and checking the estimate of an RK3399's time."""
