"""Where results go: sinks for `predict`, and one `Output` a file for `watch`."""
