"""The former name of `scenarios.watch.slowed`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("scenarios.watch.slowed")
