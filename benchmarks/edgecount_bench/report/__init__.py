"""Results as Markdown, CSV and a plot."""
