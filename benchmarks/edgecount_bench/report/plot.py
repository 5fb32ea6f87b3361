"""Results as bars, one for each case, split by stage."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edgecount_bench.report.columns import cost_name
from edgecount_bench.schema import STAGES, Results, Row
from edgecount_runtime.files import save_figure


def plot(results: Results, title: str, path: Path) -> None:
    rows = [row for row in results.rows if row.cost]
    panels = 2 if any(row.energy for row in rows) else 1
    figure = Figure(figsize=(6 + 5 * panels, 1.6 + 0.24 * len(rows)), layout="constrained")
    figure.suptitle(f"{title}\n{results.machine.gpu or results.machine.cpu}", parse_math=False)
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    places = np.arange(len(rows))
    left = np.zeros(len(rows))
    for stage in STAGES:
        widths = [_stage_cost(row, stage) for row in rows]
        bars = axes[0].barh(places, widths, left=left, label=stage)
        left = left + widths
    axes[0].bar_label(bars, [f"{row.cost:.4g}" for row in rows], padding=3, fontsize=8)
    axes[0].set_yticks(places, [_label(row, results) for row in rows], fontsize=8, parse_math=False)
    axes[0].set(
        xlabel=f"{cost_name(results)} a frame", xlim=(0, 1.12 * left.max(initial=0.01)), ylim=(len(rows), -1)
    )
    figure.legend(loc="outside lower center", ncols=len(STAGES), frameon=False)
    if panels == 2:
        axes[1].barh(places, [row.energy.joules if row.energy else np.nan for row in rows], color="grey")
        axes[1].set(xlabel="joules a frame")
    save_figure(figure, path, dpi=80)


def _stage_cost(row: Row, stage: str) -> float:
    return row.timing.stages_ms[stage] if row.timing else (row.instructions or {})[stage] / 1e6


def _label(row: Row, results: Results) -> str:
    case = row.case
    cores = [case.cores] if len(results.plan.cores) > 1 else []
    cameras = case.clip.cameras.names[:1] if case.clip.cameras else ()
    return ", ".join([*cameras, case.variant.model, str(case.clip), str(case.variant), *cores])
