"""The page, its data and the metrics, over HTTP."""
