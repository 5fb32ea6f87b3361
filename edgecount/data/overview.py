"""What was read from a data set, for the user to check: totals, and frames with their marks."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edgecount.data.samples import DataSet, Sample
from edgecount_runtime.errors import InputError
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame, read_image, rescale
from edgecount_runtime.media.sources import spread
from edgecount_runtime.model.card import LEVELS

SHEET_FILE = "labels.jpg"
TILES = 12
COLUMNS = 4
TILE_WIDTH, TILE_HEIGHT, CAPTION_HEIGHT = 480, 360, 24
_HEAD, _BOX, _UNKNOWN = (60, 255, 60), (0, 200, 255), (160, 160, 160)

log = logging.getLogger(__name__)


def show(data: Sequence[DataSet], folder: Path | None) -> None:
    """Log each set's totals. With a folder, also write a sheet of frames from all of them there."""
    sets = [(data_set.title, data_set.split("all")) for data_set in data]
    for title, samples in sets:
        log.info("read %s: %s", title, totals(samples))
    if folder and sets:
        shown = [sample for _, samples in sets for sample in spread(samples, max(2, TILES // len(sets)))]
        write_file(folder / SHEET_FILE, cv2.imencode(".jpg", sheet(shown))[1].tobytes())
        log.info("%s shows %d of the frames with their marks", folder / SHEET_FILE, len(shown))


def totals(samples: Sequence[Sample]) -> str:
    if not all(sample.has_points for sample in samples):
        levels = Counter(sample.label for sample in samples if isinstance(sample.label, int))
        return f"{len(samples)} frames, " + ", ".join(
            f"{levels[at]} {name}" for at, name in enumerate(LEVELS)
        )
    counts = [round(sample.people) for sample in samples]
    return (
        f"{len(counts)} frames, {sum(counts)} marked, {min(counts)} to {max(counts)} a frame, "
        f"{counts.count(0)} frames empty"
    )


def sheet(samples: Sequence[Sample]) -> Frame:
    tiles = [_tile(sample) for sample in samples]
    columns = min(COLUMNS, len(tiles))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def _tile(sample: Sample) -> Frame:
    tile = np.zeros((TILE_HEIGHT + CAPTION_HEIGHT, TILE_WIDTH, 3), np.uint8)
    caption = LEVELS[sample.label] if isinstance(sample.label, int) else f"{round(sample.people)} marked"
    try:
        picture = _fitted(sample)
        tile[: picture.shape[0], : picture.shape[1]] = picture
    except InputError:
        caption = "unreadable"  # training and scoring say why
    text = f"{caption}: {ascii(sample.path.name)[1:-1]}"
    origin = 4, TILE_HEIGHT + CAPTION_HEIGHT - 8
    cv2.putText(tile, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return tile


def _fitted(sample: Sample) -> Frame:
    frame, shrink = read_image(sample.path, TILE_HEIGHT)
    fit = min(TILE_WIDTH / frame.shape[1], TILE_HEIGHT / frame.shape[0])
    return marked(rescale(frame, fit), sample, fit / shrink)


def marked(frame: Frame, sample: Sample, scale: float) -> Frame:
    """A copy of the sample's frame, which is at this scale, with its labels drawn on it."""
    picture = frame.copy()
    for boxes, colour in (sample.unknown, _UNKNOWN), (sample.corners, _BOX):
        for x1, y1, x2, y2 in [] if boxes is None else (boxes * scale).astype(int).tolist():
            cv2.rectangle(picture, (x1, y1), (x2, y2), colour)
    for point in (sample.points * scale).astype(int).tolist() if sample.has_points else []:
        cv2.circle(picture, point, 4, (0, 0, 0), cv2.FILLED)
        cv2.circle(picture, point, 3, _HEAD, cv2.FILLED)
    return picture
