"""The columns of a report's tables."""

from edgecount_bench import published
from edgecount_bench.report.estimates import CORE_SETS
from edgecount_bench.report.markdown import Cell
from edgecount_bench.schema import ONE_LITTLE, Estimate, Results, Row

_Cells = dict[str, Cell]

NOT_MEASURED = "not measured"
_ENERGY_COLUMNS = ("max W", "min W", "mean W", "idle W", "J/frame", "J/frame above idle")


def cost_name(results: Results) -> str:
    return "million A72 instructions" if results.emulated else "median ms"


def speed_up(row: Row, rows: list[Row]) -> float | None:
    """Against the faster engine's stock pipeline, on the same model, input and cores."""
    stock = [
        other.cost for other in rows if other.case.variant.pipeline == "stock" and _comparable(row, other)
    ]
    best, own = min(filter(None, stock), default=None), row.cost
    return best / own if best and own else None


def case_rows(results: Results, *, all_estimates: bool = False) -> list[_Cells]:
    """Under emulation a case has an estimate for each core set, and those come only if asked for."""
    rows = [_cells(row, results) for row in results.rows]
    for row, cells in zip(results.rows, rows, strict=True):
        for cores, estimate in _by_cores(row).items() if all_estimates and results.emulated else ():
            cells |= {f"{name} on {cores}": cell for name, cell in _estimate(estimate).items()}
            cells |= _left_out(row)
    return _used_columns(rows)


def estimate_rows(results: Results) -> list[_Cells]:
    """A row for each case and core set."""
    return _used_columns(
        [
            _case(row) | {"cores": cores} | _estimate(estimate) | _left_out(row)
            for row in results.rows
            for cores, estimate in _by_cores(row).items()
        ]
    )


def startup_rows(results: Results) -> list[_Cells]:
    return [
        {
            "model": start.model,
            "`edgecount predict`, one image, ms": start.predict_ms,
            "importing numpy, cv2 and the engine, ms": start.imports_ms,
            "engine": start.engine,
            "ratio": start.predict_ms / start.imports_ms,
            "peak MB": start.peak_mb,
        }
        for start in results.startup
    ]


def _used_columns(rows: list[_Cells]) -> list[_Cells]:
    names = dict.fromkeys(name for cells in sorted(rows, key=len, reverse=True) for name in cells)
    used = [name for name in names if any(cells.get(name) not in (None, "") for cells in rows)]
    return [{name: cells.get(name) for name in used} for cells in rows]


def _case(row: Row) -> _Cells:
    variant, clip = row.case.variant, row.case.clip
    cameras: _Cells = {"cameras": ", ".join(clip.cameras.names)} if clip.cameras else {}
    return cameras | {
        "model": variant.model,
        "input": str(clip),
        "pipeline": variant.pipeline,
        "engine": variant.engine,
    }


def _by_cores(row: Row) -> dict[str, Estimate]:
    return {CORE_SETS[name].name: estimate for name, estimate in row.estimates.items() if name != ONE_LITTLE}


def _estimate(estimate: Estimate | None) -> _Cells:
    ranges = (estimate.ms, estimate.fps, estimate.millijoules) if estimate else (None,) * 3
    return dict(zip(("estimated ms", "estimated fps", "estimated mJ"), ranges, strict=True))


def _left_out(row: Row) -> _Cells:
    decodes = row.estimates and row.case.clip.kind in ("jpeg", "video")
    return {"estimate leaves out": "decoding" if decodes else None}


def _cells(row: Row, results: Results) -> _Cells:
    variant = row.case.variant
    cells = _case(row) | {"precision": variant.precision}
    if not results.emulated:
        cells["cores"] = f"{row.case.cores} ({len(row.cpus)})"
    if results.plan.table == "networks" or results.plan.foreign:
        model = results.plan.model(variant.model)
        cells |= {"GMACs": model.macs / 1e9, "M parameters": model.parameters / 1e6}
    cells[cost_name(results)] = row.cost
    if not results.emulated:
        cells |= _estimate(next(iter(row.estimates.values()), None)) | _left_out(row)
    cells |= {"× stock": speed_up(row, results.rows), "accuracy": row.accuracy}
    cells["MAE"] = row.mae
    if row.instructions:
        cells |= {stage: count / 1e6 for stage, count in row.instructions.items()}
        cells["largest difference from host"] = row.host_difference
        cells["network's difference from host"] = row.network_difference
    if timing := row.timing:
        cells |= {"mean ms": timing.mean_ms, "p95 ms": timing.p95_ms, "spread %": 100 * timing.spread}
        cells |= {f"{stage} ms": milliseconds for stage, milliseconds in timing.stages_ms.items()}
        cells |= {"load ms": timing.load_ms, "peak MB": timing.peak_mb}
    if row.conditions:
        cells["lowest MHz"] = min(row.conditions.mhz, default=None)
        cells["highest °C"] = max(row.conditions.celsius, default=None)
    if not results.emulated:
        cells |= _energy(row, results)
    return cells | {"marks": "; ".join(row.marks)} | _published(row, results)


def _energy(row: Row, results: Results) -> _Cells:
    if not any(other.energy for other in results.rows):
        return {"energy": NOT_MEASURED}
    if not (e := row.energy):
        return dict.fromkeys(_ENERGY_COLUMNS, NOT_MEASURED)
    return dict(
        zip(
            _ENERGY_COLUMNS,
            (e.max_w, e.min_w, e.mean_w, e.idle_w, e.joules, e.joules_above_idle),
            strict=True,
        )
    )


def _published(row: Row, results: Results) -> _Cells:
    clip = row.case.clip
    if results.plan.table == "resolutions":
        return {
            "published: IA-DCCN on a Titan Xp, ms": published.IA_DCCN_TITAN_XP_MS.get(
                (clip.width, clip.height)
            )
        }
    paper = published.NETWORKS.get(row.case.variant.model)
    if results.plan.table != "networks" or not paper:
        return {}
    return {
        "published: GMACs": paper.gmacs,
        "published: M parameters": paper.million_parameters,
        "published: i7-6700K ms": paper.workstation_ms,
        "published: RK3399 ms": paper.rk3399_ms,
        "published: GTX 1080 max / min / mean W": " / ".join(map(str, paper.gpu_watts)),
    }


def _comparable(row: Row, other: Row) -> bool:
    first, second = row.case, other.case
    return (first.variant.model, first.clip, first.cores) == (second.variant.model, second.clip, second.cores)
