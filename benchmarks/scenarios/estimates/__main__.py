"""Fit the estimate to some published times, and check it on the others. It runs no network.

python -m scenarios.estimates > benchmarks/results/estimates.md
"""

from scenarios.estimates.check import report

print(report(), end="")
