"""A site is measured on the one file that `watch` would load."""

from pathlib import Path

import msgspec

from edgecount_bench.schema import Plan
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.file import open_model_file
from edgecount_runtime.model.preferences import ranked


def as_deployed(plan: Plan, folder: Path, cpu: Cpu) -> Plan:
    if plan.table != "site":
        return plan
    variants = {folder / variant.file: variant for variant in plan.variants}
    (file, _), *_ = ranked(map(open_model_file, variants), cpu)
    return msgspec.structs.replace(plan, variants=[variants[file.path]])
