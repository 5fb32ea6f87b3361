"""The CPU's features and cores."""
