"""A plan on this machine: its timings, then what to save for `auto` and the start-up times."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from edgecount_bench.runners.saving import save_fastest
from edgecount_bench.runners.startup import time_commands
from edgecount_bench.runners.timing import measure
from edgecount_bench.schema import Plan, Results, Startup
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.loading import load_predictor
from edgecount_runtime.model.file import open_model_file
from edgecount_runtime.model.preferences import is_trusted

log = logging.getLogger(__name__)


def run_here(plan: Plan, folder: Path) -> Iterator[Results]:
    """Yield the results so far after each group of cases."""
    for results in measure(plan, folder):
        yield results
    for model, card in plan.cards.items():
        rows = [
            row
            for row in results.rows
            if (row.case.variant.model, row.case.variant.pipeline) == (model, "edgecount")
            and row.case.clip == plan.clips[0]
            and not row.failed
        ]
        if rows and plan.save:
            usable = [row for row in rows if is_trusted(open_model_file(folder / row.case.variant.file).card)]
            doubt = f"Not saved for auto: it does not trust this int8 file of {model}."
            results.notes.append(save_fastest(model, usable) if usable else doubt)
        if rows and plan.table == "speed" and card.trained:
            files = (folder / rows[0].case.variant.file).parent
            results.startup += _time_startup(files, min((folder / plan.clips[0].path).iterdir()))
    yield results


def _time_startup(files: Path, picture: Path) -> list[Startup]:
    model = load_predictor(files)
    predict = [sys.executable, "-m", "edgecount", "predict", "--model", str(files), str(picture)]
    imports = [sys.executable, "-c", f"import numpy, cv2, {ENGINES[model.engine].library}"]
    try:
        (predict_ms, peak_mb), (imports_ms, _) = time_commands([predict, imports])
    except subprocess.CalledProcessError:
        log.error("%s: `edgecount predict` failed, so its start-up is not measured", model.card.name)
        return []
    return [
        Startup(model.card.name, model.engine, round(predict_ms, 1), round(imports_ms, 1), round(peak_mb, 1))
    ]
