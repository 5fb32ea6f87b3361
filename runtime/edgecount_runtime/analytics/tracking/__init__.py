"""Following heads from frame to frame.

Distances are in a head's own sides and times in seconds, so the settings hold near and far, at any picture
size and frame rate. A side is about a quarter of a metre, and people walk five or six of them a second.
"""

from edgecount_runtime.analytics.tracking.tracker import MAX_GAP, Track, Tracker

__all__ = ["MAX_GAP", "Track", "Tracker"]
