"""Power meters and their logs, and the energy that their readings add up to."""
