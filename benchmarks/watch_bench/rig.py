"""The former name of `scenarios.watch.rig`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("scenarios.watch.rig")
