"""The counter before and after, on the frames that were kept out: a verdict, a table and pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.adapting.agreement import Labelled
from edgecount.adapting.folder import Folder
from edgecount.adapting.looking import count
from edgecount.checkpoint import Model
from edgecount.data.overview import marked
from edgecount.data.samples import Sample
from edgecount.evaluation.places import game
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame, read_image, rescale
from edgecount_runtime.media.sources import spread
from edgecount_runtime.outputs.draw import overlay
from edgecount_runtime.results import DensityResult

SHOWN = 6
PICTURE_SIDE = 640
UNSURE_SHARE = 0.25
"""Of the teacher's heads."""


class Scores(NamedTuple):
    """Of one model, for each frame."""

    results: list[DensityResult]
    error: float
    """The mean of the count's error."""
    misplaced: float
    """The same, summed over 4×4 parts of the view, so that a miss and a false head do not cancel."""


class Comparison(NamedTuple):
    frames: Sequence[Labelled]
    before: Scores
    after: Scores

    @property
    def is_better(self) -> bool:
        return self.after.error < self.before.error

    @property
    def is_worse(self) -> bool:
        """By both errors: on a few frames, either alone may be chance."""
        return self.after.error > self.before.error and self.after.misplaced > self.before.misplaced


def score(model: Model, frames: Sequence[Labelled]) -> Scores:
    results, misplaced = [], []
    for one in frames:
        frame = read_image(one.sample.path).frame
        results.append(count(model, frame))
        places = np.divide(one.sample.points, frame.shape[1::-1])
        misplaced.append(game(results[-1].density, places, level=2))
    errors = [abs(result.count - one.people) for result, one in zip(results, frames, strict=True)]
    return Scores(results, round(float(np.mean(errors)), 2), round(float(np.mean(misplaced)), 2))


def verdict(comparison: Comparison, *, is_dropped: bool) -> str:
    frames, before, after = comparison
    labels = " and ".join(sorted({one.sample.set_name for one in frames}))
    change = (
        f"on the frames kept out ({len(frames)}), the error against {labels} "
        f"went from {before.error:.2f} to {after.error:.2f} people a frame."
    )
    if is_dropped:
        return f"Worse: {change} The exported files therefore hold the weights from before."
    return f"{'Better' if comparison.is_better else 'Not better'}: {change}"


def cautions(frames: Sequence[Labelled]) -> list[str]:
    """What the labels, of all the frames, give reason to doubt."""
    by_teacher = [one for one in frames if not one.is_by_user]
    doubt = sum(one.doubt for one in by_teacher) / max(1, sum(one.people for one in by_teacher))
    found = []
    if not any(one.sample.count for one in frames):
        found.append("Nobody was found in any frame, so only the background was learnt. Use a busier time.")
    elif doubt > UNSURE_SHARE:
        found.append(
            f"The teacher is unsure here: about {min(doubt, 1):.0%} of its heads may be wrong or missing. "
            "Correct ten frames with --review."
        )
    return found


def write_report(
    folder: Folder, findings: list[str], comparison: Comparison, learnt: Sequence[Labelled]
) -> None:
    frames, before, after = comparison
    by_user = sum(one.is_by_user for one in learnt)
    rows = [
        f"| {name} | {np.mean([result.count for result in scores.results]):.1f} "
        f"| {scores.error:.2f} | {scores.misplaced:.2f} |"
        for name, scores in (("Before", before), ("After", after))
    ]
    paragraphs = [
        "# Adapting litecount",
        *findings,
        f"It learnt from {len(learnt)} frames: {by_user} with your labels, and {len(learnt) - by_user} "
        "model-labelled by the teacher. By their labels, the frames kept out show "
        f"{np.mean([one.people for one in frames]):.1f} people on average.",
        "\n".join(["| | Mean count | Error | Error in 4×4 parts |", "|---|---|---|---|", *rows]),
        "A mistake that the teacher makes does not show in these errors, so look at the pictures. "
        "Grey boxes mark what was too doubtful to learn from.",
        f"![The labels, and the counter before and after]({folder.pictures.name})",
    ]
    cases = sorted(zip(frames, before.results, after.results, strict=True), key=lambda case: -case[0].people)
    strips = [_strip(one.sample, one.people, *results) for one, *results in spread(cases, SHOWN)]
    widest = max(strip.shape[1] for strip in strips)
    sheet = np.vstack([np.pad(strip, ((0, 4), (0, widest - strip.shape[1]), (0, 0))) for strip in strips])
    write_file(folder.pictures, cv2.imencode(".jpg", sheet)[1].tobytes())
    write_file(folder.report, ("\n\n".join(paragraphs) + "\n").encode())


def _strip(sample: Sample, people: float, before: DensityResult, after: DensityResult) -> Frame:
    frame = read_image(sample.path).frame
    scale = PICTURE_SIDE / max(frame.shape)
    small = rescale(frame, scale)
    pictures = {
        f"{sample.set_name}: {people:.1f}": marked(small, sample, scale),
        f"before: {before.count:.1f}": overlay(small, before, scale),
        f"after: {after.count:.1f}": overlay(small, after, scale),
    }
    strip = np.hstack([np.pad(picture, ((24, 0), (0, 4), (0, 0))) for picture in pictures.values()])
    for number, caption in enumerate(pictures):
        origin = 4 + number * strip.shape[1] // len(pictures), 17
        cv2.putText(strip, caption, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
    return strip
