"""Whether a site's cameras fit a machine."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from edgecount_bench.report.estimates import CORE_SETS
from edgecount_bench.report.markdown import Cells, table, text
from edgecount_bench.schema import ONE_LITTLE, Cameras, Range, Results, Row

COMFORTABLE = 80
"""The percentage of a machine up to which a site fits. The rest is for outputs, heat and other programs."""
RECORDED, WHOLE = "as recorded", "if all of every picture changes"

Cost = NDArray[np.float64]
"""A frame's milliseconds on a big core and on a little one, each as a value with its low and high end."""


def site_report(results: Results) -> list[str]:
    """The parts of a page: a verdict for each kind of scene, and the cameras' costs."""
    if results.failed or not results.finished:
        return ["**No verdict: not every case was done.**"]
    if results.emulated and not all(row.estimates for row in results.rows):
        return ["**No verdict: there is no estimate for int8.**"]
    groups = list(dict.fromkeys(clip.cameras for clip in results.plan.clips if clip.cameras))
    together = ONE_LITTLE not in results.plan.cores
    cores = (1, 0) if together else (results.machine.big_cores, results.machine.little_cores)
    scenes: dict[str, list[Cost]] = {RECORDED: [], WHOLE: []}
    for group in groups:
        rows = [row for row in results.rows if row.case.clip.cameras == group]
        video = [row for row in rows if row.case.clip.kind == "video"]
        whole = _cost([row for row in rows if row not in video], results, together)
        scenes[RECORDED].append(_cost(video, results, together) if video else whole)
        scenes[WHOLE].append(whole + _cost(video, results, together, decoding_only=True) if video else whole)
    if all(clip.kind != "video" for clip in results.plan.clips):
        del scenes[RECORDED]

    column = "estimated ms" if results.emulated else "mean ms"
    cameras: list[Cells] = [
        {
            "cameras": ", ".join(group.names),
            "frames a second, each": group.rate,
            **{f"{column} {scene}": _shown(costs[number][0]) for scene, costs in scenes.items()},
        }
        for number, group in enumerate(groups)
    ]
    verdicts = [_verdict(scene, load(groups, costs, *cores), results) for scene, costs in scenes.items()]
    where = "the big cores together" if together else "one big core"
    assumed = " Decoding's instructions are assumed to take as long as the network's." * results.emulated
    return [*verdicts, f"Each time is for a frame on {where}.{assumed}", table(cameras), "## Cases"]


def load(
    groups: Sequence[Cameras], costs: Sequence[Cost], big_cores: int, little_cores: int
) -> NDArray[np.float64]:
    """The percentage of the machine that is needed. A camera has one frame at a time, on one core."""
    each = np.array(
        [group.rate * cost / 10 for group, cost in zip(groups, costs, strict=True) for _ in group.names]
    )
    big, little = each.sum(axis=0)
    bigs = min(len(each), big_cores)
    littles = min(len(each) - bigs, little_cores)
    return np.asarray(np.maximum(big / (bigs + littles * big / little), each[:, 0].max(axis=0)))


def _cost(rows: list[Row], results: Results, together: bool, *, decoding_only: bool = False) -> Cost:
    """From one clip's rows. On a machine with no little cores, the last is a big core's too."""
    if counts := rows[0].instructions:
        # Nothing published times decoding, so its instructions are taken to cost what the network's do.
        instructions = counts["decode"] if decoding_only else sum(counts.values())
        weights = 0 if decoding_only else results.plan.model(rows[0].case.variant.model).parameters
        sets = "big" if together else "one", ONE_LITTLE
        return np.array([astuple(CORE_SETS[name].ms(instructions, weights)) for name in sets])
    timings = [row.timing for row in (rows[0], rows[-1]) if row.timing]
    return np.array([[each.stages_ms["decode"] if decoding_only else each.mean_ms] * 3 for each in timings])


def _verdict(scene: str, percent: NDArray[np.float64], results: Results) -> str:
    value, low, high = percent
    verdict = (
        "does not fit" if low > 100 else "fits" if value <= COMFORTABLE and high <= 100 else "may not fit"
    )
    machine, basis = ("an RK3399", "an estimated") if results.emulated else ("this machine", "a measured")
    share = f"{basis} {text(_shown(percent))} percent"
    return f"**{scene.capitalize()}, the site {verdict} {machine}:** it needs {share} of it."


def _shown(spread: NDArray[np.float64]) -> Range | float:
    value, low, high = spread.tolist()
    return Range(value, low, high) if low < high else float(value)
