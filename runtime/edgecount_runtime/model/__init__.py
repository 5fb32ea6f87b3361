"""Model files: the card, opening a file, choosing among files, and saved tuning."""
