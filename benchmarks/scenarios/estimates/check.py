"""The estimate beside published times."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount_bench import published
from edgecount_bench.report.estimates import CORE_SETS
from edgecount_bench.report.markdown import Cells, page, table
from edgecount_bench.schema import read_results

AIM = 0.25
NETWORKS = Path(__file__).parents[2] / "results/emulated-networks/results.json"


class Timed(NamedTuple):
    name: str
    instructions: float
    weights: float
    ms: dict[str, float]
    """As published, by core set."""

    def error(self, cores: str) -> float:
        return CORE_SETS[cores].ms(self.instructions, self.weights).value / self.ms[cores] - 1


def ncnn_rows() -> list[dict[str, str]]:
    """The least times in ncnn's benchmark/README.md for a NanoPC-T4, beside what `count` gave."""
    return list(csv.DictReader(Path(__file__).with_name("ncnn.csv").read_text().splitlines()))


def ncnn(*, fitted: bool) -> list[Timed]:
    return [
        Timed(
            row["network"],
            1e6 * float(row["million instructions"]),
            1e6 * float(row["million weights"]),
            {cores: float(row[cores]) for cores in CORE_SETS},
        )
        for row in ncnn_rows()
        if (row["fitted"] == "yes") == fitted
    ]


def table_vii(*, decoding: bool) -> list[Timed]:
    results = read_results(NETWORKS)
    return [
        Timed(
            name := row.case.variant.model,
            sum(count for stage, count in row.instructions.items() if decoding or stage != "decode"),
            results.plan.cards[name].parameters,
            {"one": published.NETWORKS[name].rk3399_ms},
        )
        for row in results.rows
        if row.case.variant.engine == "mnn" and row.instructions
    ]


def fit(cores: str) -> float:
    """The milliseconds of a million instructions, by least squares of the relative error."""
    networks = ncnn(fitted=True)
    millions = [[each.instructions / 1e6 / each.ms[cores]] for each in networks]
    rest = [1 - CORE_SETS[cores].ms(0, each.weights).value / each.ms[cores] for each in networks]
    return float(np.linalg.lstsq(millions, rest, rcond=None)[0][0])


def report() -> str:
    checks = {
        "MCNet's Table VII, without decoding": table_vii(decoding=False),
        "MCNet's Table VII, with a 640×480 JPEG file's decoding": table_vii(decoding=True),
        "ncnn's other networks": ncnn(fitted=False),
        "ncnn's networks that were fitted": ncnn(fitted=True),
    }
    summary = [_summary(title, each, cores) for title, each in checks.items() for cores in each[0].ms]
    constants: list[Cells] = [
        {
            "cores": cores.name,
            "ms for a million instructions": fit(name),
            "range": f"×{cores.low} to ×{cores.high}",
            "W": cores.cores * cores.watts_each,
        }
        for name, cores in CORE_SETS.items()
    ]
    return page(
        "# The RK3399 estimate beside published times",
        "Made by `python -m scenarios.estimates`. [The method](../../docs/benchmarking.md#estimates) names "
        "the sources.\nOnly the last table was fitted to. No time here was measured by this project.",
        table(summary),
        "## Constants",
        table(constants),
        *(
            f"## {title}\n\n{table([_cells(each) for each in networks])}"
            for title, networks in checks.items()
        ),
    )


def _summary(title: str, networks: list[Timed], cores: str) -> Cells:
    errors = np.array([each.error(cores) for each in networks])
    return {
        "published times": title,
        "cores": CORE_SETS[cores].name,
        f"within {AIM:.0%}": f"{(abs(errors) <= AIM).sum()} of {len(errors)}",
        "median error": f"{np.median(abs(errors)):.0%}",
        "errors": f"{errors.min():+.0%} to {errors.max():+.0%}",
    }


def _cells(network: Timed) -> Cells:
    sizes = {"million instructions": network.instructions / 1e6, "million weights": network.weights / 1e6}
    cells: dict[str, str | float] = {"network": network.name, **sizes}
    for name, ms in network.ms.items():
        cores, error = CORE_SETS[name].name, network.error(name)
        cells |= {f"{cores}: published ms": ms, f"{cores}: estimated ms": ms * (1 + error)}
        cells[f"{cores}: error"] = f"{error:+.0%}"
    return cells
