"""The former name of `edgecount_bench.runners.emulated`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("edgecount_bench.runners.emulated")
