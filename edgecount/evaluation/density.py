"""How far a counter is from the true counts."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from edgecount.data.samples import Sample
from edgecount_runtime.errors import printable
from edgecount_runtime.files import save_figure
from edgecount_runtime.media.images import read_image, rescale
from edgecount_runtime.outputs.draw import heat_map
from edgecount_runtime.results import DensityResult, Result

WORST = 6


def count_errors(counted: ArrayLike, truth: ArrayLike) -> dict[str, float]:
    misses = np.subtract(counted, truth)
    return {"mae": float(np.abs(misses).mean()), "rmse": float(np.sqrt(np.square(misses).mean()))}


class _Case(NamedTuple):
    sample: Sample
    result: DensityResult


class DensityScores:
    def __init__(self) -> None:
        self._truth: list[int] = []
        self._counted: list[float] = []
        self._worst: list[_Case] = []

    def add(self, sample: Sample, result: Result) -> None:
        assert isinstance(result, DensityResult)
        self._truth.append(sample.count)
        self._counted.append(result.count)
        cases = [*self._worst, _Case(sample, result)]
        self._worst = sorted(cases, key=lambda case: -abs(case.result.count - case.sample.count))[:WORST]

    def fields(self) -> dict[str, Any]:
        return {
            "frames": len(self._truth),
            **count_errors(self._counted, self._truth),
            "mean_true": float(np.mean(self._truth)),
            "mean_count": float(np.mean(self._counted)),
            "worst": [
                {"source": str(sample.path), "true": sample.count, "count": result.count}
                for sample, result in self._worst
            ],
        }

    def table(self) -> str:
        fields = self.fields()
        lines = [
            "MAE {mae:.2f}, RMSE {rmse:.2f} on {frames} frames".format_map(fields),
            "mean count {mean_count:.1f}, against a true {mean_true:.1f}".format_map(fields),
            "",
            "  true    count  the worst frames",
        ]
        lines += [printable("{true:6}  {count:7.1f}  {source}".format_map(case)) for case in fields["worst"]]
        return "\n".join(lines)

    def plot(self, folder: Path) -> list[Path]:
        return [
            save_figure(self._scatter(), folder / "counts.png"),
            save_figure(self._gallery(), folder / "worst.png"),
        ]

    def _scatter(self) -> Figure:
        figure = Figure(figsize=(5, 5), layout="constrained")
        axes = figure.subplots()
        axes.axline((0, 0), slope=1, color="grey", linewidth=1)
        axes.scatter(self._truth, self._counted, s=12, alpha=0.6)
        limits = 0, 1.05 * max(1, *self._truth, *self._counted)
        title = self.table().partition("\n")[0]
        axes.set(title=title, xlabel="true count", ylabel="predicted count", xlim=limits, ylim=limits)
        axes.grid(alpha=0.3)
        return figure

    def _gallery(self) -> Figure:
        figure = Figure(figsize=(15, 8), layout="constrained")
        for number, (sample, result) in enumerate(self._worst, 1):
            frame = read_image(sample.path).frame
            axes = figure.add_subplot(2, WORST // 2, number)
            axes.imshow(heat_map(rescale(frame, 640 / max(frame.shape)), result.density)[..., ::-1])
            title = f"{printable(sample.path.name)}: true {sample.count}, counted {result.count:.1f}"
            axes.set_title(title, parse_math=False)
            axes.set_axis_off()
        return figure
