"""Benchmarks of whole commands, and the papers' comparisons. Run each with `python -m`. Not in the wheel."""
