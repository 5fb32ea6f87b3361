"""A plan on the machine that measures it: the harness, then start-up times and the winners."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import edgecount
from edgecount_bench import harness
from edgecount_bench.schema import Plan, Results, Row, Startup
from edgecount_bench.startup import time_commands
from edgecount_bench.tables import cost
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.autotune import Winner, save_winner, winners_path

log = logging.getLogger(__name__)


def run_here(plan: Plan, folder: Path) -> Iterator[Results]:
    for results in harness.measure(plan, folder):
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
            results.notes.append(_save_fastest(model, rows))
        if rows and plan.table == "speed" and card.trained:
            results.startup += _time_startup(folder / rows[0].case.variant.file, folder / plan.clips[0].path)
    yield results


def _save_fastest(model: str, rows: list[Row]) -> str:
    case = min(rows, key=lambda row: cost(row) or 0).case
    save_winner(Cpu.detect(), model, Winner(case.variant.engine, case.variant.precision, case.cores))
    log.info("wrote %s", winners_path())
    return f"Saved for auto: {model} on {case.variant.engine}, {case.variant.precision}, cores: {case.cores}."


def _time_startup(file: Path, pictures: Path) -> list[Startup]:
    model = edgecount.load(file.parent)
    predict = [
        sys.executable,
        "-m",
        "edgecount",
        "predict",
        "--model",
        str(file.parent),
        str(min(pictures.iterdir())),
    ]
    imports = [sys.executable, "-c", f"import numpy, cv2, {ENGINES[model.engine].library}"]
    try:
        (predict_ms, peak_mb), (imports_ms, _) = time_commands([predict, imports])
    except subprocess.CalledProcessError:
        log.error("%s: `edgecount predict` failed, so its start-up is not measured", model.card.name)
        return []
    return [
        Startup(model.card.name, model.engine, round(predict_ms, 1), round(imports_ms, 1), round(peak_mb, 1))
    ]
