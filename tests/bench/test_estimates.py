import csv
import shutil
from pathlib import Path

import msgspec
import pytest

from edgecount.registry import SHIPPED
from edgecount_bench.published import IA_DCCN_TITAN_XP_MS
from edgecount_bench.report.columns import case_rows
from edgecount_bench.report.estimates import (
    CORE_SETS,
    INSTRUCTIONS_PER_MAC,
    add_estimates,
    scaled_instructions,
)
from edgecount_bench.schema import VERSION, read_results
from scenarios.estimates import check
from support import ROOT

RESULTS = ROOT / "benchmarks/results"
MISSED = pytest.mark.xfail(strict=True, reason="see benchmarks/results/estimates.md")


@pytest.mark.parametrize("cores", CORE_SETS)
def test_the_constants_are_the_fit_and_their_range_holds_every_published_time(cores):
    assert CORE_SETS[cores].ms_per_million == pytest.approx(check.fit(cores), abs=5e-4)
    for network in *check.ncnn(fitted=True), *check.ncnn(fitted=False), *check.table_vii(decoding=False):
        if cores in network.ms:
            ms = CORE_SETS[cores].ms(network.instructions, network.weights)
            assert ms.low <= network.ms[cores] <= ms.high, network.name


@pytest.mark.parametrize("decoding", [True, pytest.param(False, marks=MISSED)])
def test_the_mcnet_papers_times_are_estimated_within_a_quarter(decoding):
    errors = [abs(network.error("one")) for network in check.table_vii(decoding=decoding)]
    assert len(errors) == 7
    assert max(errors) <= 0.25


@MISSED
@pytest.mark.parametrize("cores", CORE_SETS)
def test_ncnns_other_networks_are_estimated_within_a_quarter(cores):
    assert max(abs(network.error(cores)) for network in check.ncnn(fitted=False)) <= 0.25


def test_the_published_check_is_up_to_date():
    assert check.report() == (RESULTS / "estimates.md").read_text()


@pytest.mark.parametrize(("cores", "watts"), [("one", 1.1301), ("big", 2.2602), ("little", 0.71685)])
def test_energy_and_rate_follow_the_time(cores, watts):
    ms, fps, energy = msgspec.structs.astuple(CORE_SETS[cores].estimate(100e6, 0))
    assert (energy.low, energy.value, energy.high) == pytest.approx(
        (watts * ms.low, watts * ms.value, watts * ms.high), rel=1e-4
    )
    assert (fps.low * ms.high, fps.value * ms.value, fps.high * ms.low) == pytest.approx((1000,) * 3)


def test_estimates_have_their_own_columns_and_stay_empty_without_evidence(cli):
    shutil.copy(ROOT / "tests/fixtures/0.4.0/results.json", ".")
    assert cli("bench", "--from", "results.json").exit_code == 0
    rows = list(csv.DictReader(Path("results.csv").read_text().splitlines()))
    assert all(name.startswith("estimated ") for name in rows[0] if {"ms", "fps", "mJ"} & set(name.split()))
    for row in rows:
        ends = [row[f"estimated ms on two A72{end}"] for end in (", low", "", ", high")]
        if row["precision"] == "int8":
            assert ends == ["", "", ""]
            continue
        low, value, high = map(float, ends)
        without_decoding = float(row["million A72 instructions"]) - float(row["decode"])
        assert low < value < high
        assert value == pytest.approx(0.414 * without_decoding + 0.68 * 4 / 4.1, rel=0.01)
        assert bool(row["estimate leaves out"]) == ("JPEG" in row["input"])
    assert read_results(Path("results.json")).version == VERSION


def test_results_of_version_2_open_whole(cli):
    stored = ROOT / "tests/fixtures/0.5.0/results.json"
    shown = cli("bench", "--from", stored, "--out", "out").stdout
    assert "the site fits an RK3399" in shown
    assert read_results(Path("out/results.json")).rows == read_results(stored).rows


def test_every_shipped_model_has_an_estimate_at_each_resolution():
    rows = read_results(RESULTS / "emulated-resolutions/results.json").rows
    found = {
        (row.case.variant.model, (row.case.clip.width, row.case.clip.height)) for row in rows if row.estimates
    }
    assert found >= {(model, size) for model in SHIPPED for size in IA_DCCN_TITAN_XP_MS}


def test_a_boards_instructions_are_near_those_that_were_counted():
    checked = set()
    for table in "resolutions", "networks":
        results = read_results(RESULTS / f"emulated-{table}/results.json")
        for row in results.rows:
            rule = results.plan.cards[row.case.variant.model].input
            row.fed = row.fed or 3 * rule.width * rule.height
            if scaled := scaled_instructions(row, results):
                assert scaled == pytest.approx(row.instructions["network"], rel=0.15), row.case
                checked.add(row.case.variant.model)
    assert checked == set(INSTRUCTIONS_PER_MAC)


@pytest.mark.parametrize(
    ("machine", "cores", "cpus", "wanted"),
    [
        ({}, "one", [5], 23.4),
        ({}, "default", [4, 5], 14.2),
        ({}, "little", [0, 1, 2, 3], 15.4),
        ({}, "all", [0, 1, 2, 3, 4, 5], None),
        ({}, "little", [2, 3], None),
        ({"little_cores": 0}, "one", [3], None),
        ({"is_rk3399": False}, "one", [5], None),
    ],
)
def test_a_board_shows_the_estimate_beside_its_measurement(machine, cores, cpus, wanted):
    results = read_results(ROOT / "tests/fixtures/0.1.0/results.json")
    results.machine = msgspec.structs.replace(
        results.machine, **{"is_rk3399": True, "little_cores": 4} | machine
    )
    for row in results.rows:
        row.case, row.cpus = msgspec.structs.replace(row.case, cores=cores), cpus
        row.fed = 227 * 227 * 3 if row.case.variant.pipeline == "edgecount" else None
    add_estimates(results)
    shown = [cells for cells in case_rows(results) if cells.get("estimated ms")]
    assert [(cells["engine"], cells["precision"]) for cells in shown] == [("mnn", "fp32")] * (
        2 if wanted else 0
    )
    for cells in shown:
        assert cells["estimated ms"].value == pytest.approx(wanted, rel=0.01)
        assert list(cells).index("estimated ms") == list(cells).index("median ms") + 1


def test_a_later_run_replaces_its_models_rows(cli):
    whole, later = (RESULTS / f"emulated-{name}/results.json" for name in ("resolutions", "counters"))
    assert cli("bench", "--from", whole, "--from", later, "--out", "out").exit_code == 0
    others = [row.case for row in read_results(whole).rows if row.case.variant.model != "litecount"]
    joined = read_results(Path("out/results.json")).rows
    assert [row.case for row in joined] == others + [row.case for row in read_results(later).rows]
    refused = cli(
        "bench", "--from", whole, "--from", RESULTS / "host-resolutions/results.json", "--out", "out"
    )
    assert (refused.exit_code, "another table, machine" in refused.stderr) == (1, True)
