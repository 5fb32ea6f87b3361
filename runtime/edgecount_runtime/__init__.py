"""What runs on the board: frames in, typed results out."""

import os

# ONNX Runtime reads this once, as it loads, and otherwise uploads usage data. Every package of
# ours imports this one before it imports ONNX Runtime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
