"""One trainer for every network, and what each task brings to it."""
