"""How far a counter is from the true counts."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from edgecount.data.labels.orientation import Orientation
from edgecount.data.samples import Sample
from edgecount.evaluation.places import GAME_LEVELS, game, matched_heads
from edgecount_runtime.errors import printable
from edgecount_runtime.files import save_figure
from edgecount_runtime.media.images import read_image, rescale
from edgecount_runtime.outputs.draw import overlay
from edgecount_runtime.results import DensityResult, Result

WORST = 6


def count_errors(counted: ArrayLike, truth: ArrayLike) -> dict[str, float]:
    misses = np.subtract(counted, truth)
    return {"mae": float(np.abs(misses).mean()), "rmse": float(np.sqrt(np.square(misses).mean()))}


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


class _Case(NamedTuple):
    sample: Sample
    result: DensityResult


class DensityScores:
    def __init__(self) -> None:
        self._truth: list[int] = []
        self._counted: list[float] = []
        self._worst: list[_Case] = []
        self._game: list[list[float]] = []
        self._heads: list[tuple[int, int]] = []
        """For each frame: those that were found, and those of them that are right."""

    def add(self, sample: Sample, result: Result) -> None:
        assert isinstance(result, DensityResult)
        self._truth.append(sample.count)
        self._counted.append(result.count)
        if result.density.size > 1:  # a single count says nothing of regions
            points = np.divide(sample.points, Orientation.of(sample.path).upright_size)
            self._game.append([game(result.density, points, level) for level in GAME_LEVELS])
        if result.heads is not None:
            self._heads.append((len(result.heads), matched_heads(result.heads, sample)))
        cases = [*self._worst, _Case(sample, result)]
        self._worst = sorted(cases, key=lambda case: -abs(case.result.count - case.sample.count))[:WORST]

    def fields(self) -> dict[str, Any]:
        return {
            "frames": len(self._truth),
            **count_errors(self._counted, self._truth),
            "mean_true": float(np.mean(self._truth)),
            "mean_count": float(np.mean(self._counted)),
            "relative_error": _share(np.abs(np.subtract(self._counted, self._truth)).sum(), sum(self._truth)),
            **self._region_fields(),
            **self._head_fields(),
            "worst": [
                {"source": str(sample.path), "true": sample.count, "count": result.count}
                for sample, result in self._worst
            ],
        }

    def _region_fields(self) -> dict[str, dict[str, float]]:
        if not self._game:
            return {}
        return {"game": dict(zip(map(str, GAME_LEVELS), np.mean(self._game, axis=0).tolist(), strict=True))}

    def _head_fields(self) -> dict[str, float | None]:
        if not self._heads:
            return {}
        (found, right), labelled = np.sum(self._heads, axis=0), sum(self._truth)
        return {
            "head_precision": _share(right, found),
            "head_recall": _share(right, labelled),
            "head_f1": _share(2 * right, found + labelled) if labelled else None,
        }

    def table(self) -> str:
        fields = self.fields()
        lines = [
            "MAE {mae:.2f}, RMSE {rmse:.2f} on {frames} frames".format_map(fields),
            "mean count {mean_count:.1f}, against a true {mean_true:.1f}".format_map(fields),
        ]
        if regions := [f"GAME({at}) {error:.2f}" for at, error in fields.get("game", {}).items()]:
            lines.append(f"error by region: {', '.join(regions)}")
        if fields.get("head_f1") is not None:
            scores = (fields[f"head_{name}"] or 0 for name in ("f1", "precision", "recall"))
            lines.append("heads: F1 {:.3f}, precision {:.3f}, recall {:.3f}".format(*scores))
        lines += ["", "  true    count  the worst frames"]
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
            scale = 640 / max(frame.shape)
            axes.imshow(overlay(rescale(frame, scale), result, scale)[..., ::-1])
            title = f"{printable(sample.path.name)}: true {sample.count}, counted {result.count:.1f}"
            axes.set_title(title, parse_math=False)
            axes.set_axis_off()
        return figure
