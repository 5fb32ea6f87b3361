"""The wiring between models and the benchmark: which files and pictures a plan holds, and where it runs."""
