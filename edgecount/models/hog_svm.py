"""A sliding-window detector: a linear SVM scores every window, and an RBF one the best of them."""

from typing import Annotated, Literal, cast

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.hog import Hog
from edgecount_runtime.inference.pyramid import Pyramid
from edgecount_runtime.model.card import Card

BEST = 128
"""How many windows a call gives."""
VIEWS = 8
"""The ways in which training can turn a scene."""
_NO_PEAK = 1000.0

Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]


class Settings(msgspec.Struct):
    kernel: Literal["linear", "rbf"]
    cells: Annotated[int, msgspec.Meta(ge=2, le=11)]
    bins: Annotated[int, msgspec.Meta(ge=2, le=18)]
    slopes: Literal["yes", "no"]
    vectors: Annotated[int, msgspec.Meta(ge=8, le=4096)]
    components: Annotated[int, msgspec.Meta(ge=4, le=256)]
    random_negatives: Count
    per_image: Count
    per_stage: Count
    views: Annotated[int, msgspec.Meta(ge=1, le=VIEWS)]


class Rbf(nn.Module):
    """A sum of Gaussians around vectors, in a projection of the features scaled to make gamma 1."""

    def __init__(self, features: int, components: int, vectors: int) -> None:
        super().__init__()
        self.project = nn.Linear(features, components)
        self.vectors = nn.Parameter(torch.randn(vectors, components) / components)
        self.weights = nn.Parameter(torch.randn(vectors) / vectors)
        self.offset = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        return self.score(self.project(features))

    def score(self, points: Tensor) -> Tensor:
        lengths = (points * points).sum(dim=1, keepdim=True) + (self.vectors * self.vectors).sum(dim=1)
        closeness = torch.exp(2 * (points @ self.vectors.T) - lengths)
        return (closeness @ self.weights[:, None])[:, 0] + self.offset


class HogSvm(nn.Module):
    computes_with_size = True

    gate: Tensor
    """The linear score that a window needs to be a candidate."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.settings = settings = msgspec.convert(card.settings, Settings)
        rule = cast(Pyramid, card.input)
        self.hog = Hog(rule.window, rule.step, settings.cells, settings.bins, slopes=settings.slopes == "yes")
        features = settings.cells**2 * self.hog.channels
        self.linear = nn.Linear(features, 1)
        self.rbf = Rbf(features, settings.components, settings.vectors) if settings.kernel == "rbf" else None
        self.register_buffer("gate", torch.zeros(1))

    def forward(self, image: Tensor) -> Tensor:
        """One image of any size to its `BEST` peaks, as rows of x, y, margin over the gate, and score."""
        histograms = self.hog(image)
        scores = self.dense_scores(histograms)
        below_peak = functional.max_pool2d(scores, 3, 1, 1) - scores
        peaks = (scores - _NO_PEAK * below_peak.sign()).flatten()
        # A small image has fewer windows than are asked for.
        best, places = torch.cat([peaks, peaks.new_full((BEST,), -2 * _NO_PEAK)]).topk(BEST)
        places = places.clamp(max=peaks.shape[0] - 1)
        rows = places // scores.shape[3]
        columns = places - rows * scores.shape[3]
        final = self.rbf(self._gather(histograms, rows, columns)) if self.rbf else best
        corners = [cells.float() * self.hog.step for cells in (columns, rows)]
        return torch.stack([*corners, best - self.gate, final], dim=1)

    def dense_scores(self, histograms: Tensor) -> Tensor:
        """The linear score of every window.

        Engines compute a convolution's outputs four or eight at a time, so a single one is wasteful.
        So each row of the template is scored apart, and then the rows are aligned and added up.
        """
        cells, spacing = self.hog.cells, self.hog.spacing
        template = self.linear.weight.view(cells, 1, cells, -1).permute(0, 3, 1, 2)
        template = functional.pad(template, (0, 0, 0, 0, 0, 0, 0, -cells % 4))
        by_row = functional.conv2d(histograms, template, dilation=(1, spacing))
        lifts = torch.eye(len(template), cells, device=template.device)[:, None, :, None]
        aligned = functional.conv2d(by_row, lifts, dilation=(spacing, 1), groups=len(lifts))
        return functional.conv2d(aligned, lifts.new_ones(1, len(lifts), 1, 1), self.linear.bias)

    def _gather(self, histograms: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """The features of the windows at these places, as `Hog.of_windows` orders them."""
        width, along = (
            histograms.shape[3],
            torch.arange(self.hog.cells, device=rows.device) * self.hog.spacing,
        )
        places = (rows * width + columns)[:, None] + (along[:, None] * width + along).flatten()
        by_place = histograms.permute(0, 2, 3, 1).reshape(-1, self.hog.channels)
        return by_place.index_select(0, places.flatten()).reshape(BEST, -1)
