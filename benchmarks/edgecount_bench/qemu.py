"""The former name of `edgecount_bench.runners.qemu`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("edgecount_bench.runners.qemu")
