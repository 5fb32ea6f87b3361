"""Painting a result on its frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.media.images import Frame
from edgecount_runtime.results import Box, DensityResult, DetectionResult, LevelResult, Result

LEVEL_COLOURS = {"low": (70, 150, 30), "medium": (0, 200, 250), "high": (45, 40, 215)}
"""The door lights' green, yellow and red, in BGR."""

_BOX_COLOUR = (60, 255, 60)
_FAINTEST_PEAK = 0.01  # people in a cell
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(frame: Frame, result: Result) -> Frame:
    """A copy of the frame with a border and a caption in the level's colour, over its `overlay`."""
    match result:
        case LevelResult(level=level):
            caption = f"{level} {result.scores[level]:.0%}"
        case DensityResult(level=level):
            caption = f"{level} {result.count:.1f}"
        case DetectionResult():
            level, caption = "", f"{result.count} found"
    drawn = overlay(frame, result)
    height, width, _ = drawn.shape
    unit = max(1, min(height, width) // 120)
    colour = LEVEL_COLOURS.get(level, (90, 90, 90))
    scale, weight = max(0.35, unit / 4), max(1, unit // 2)
    (text_width, text_height), _ = cv2.getTextSize(caption, _FONT, scale, weight)
    cv2.rectangle(drawn, (0, 0), (width - 1, height - 1), colour, 2 * unit)
    cv2.rectangle(drawn, (0, 0), (text_width + 6 * unit, text_height + 5 * unit), colour, cv2.FILLED)
    ink = (0, 0, 0) if sum(colour) > 400 else (255, 255, 255)
    cv2.putText(drawn, caption, (3 * unit, text_height + 2 * unit), _FONT, scale, ink, weight, cv2.LINE_AA)
    return drawn


def overlay(frame: Frame, result: Result | None, scale: float = 1) -> Frame:
    """A copy of the frame with the result's heat map or boxes. The frame is `scale` times the model's."""
    match result:
        case DensityResult(density=density):
            return heat_map(frame, density)
        case DetectionResult(boxes=boxes):
            return _outline(frame, boxes, scale)
    return frame.copy()


def _outline(frame: Frame, boxes: list[Box], scale: float) -> Frame:
    drawn = frame.copy()
    for box in boxes:
        left, top, right, bottom = (round(at * scale) for at in box[:4])
        weight, size = max(1, (right - left) // 30), max(0.3, (right - left) / 160)
        cv2.rectangle(drawn, (left, top), (right, bottom), _BOX_COLOUR, weight)
        corner = left + 2 * weight, bottom - 3 * weight
        cv2.putText(drawn, f"{box.score:.2f}", corner, _FONT, size, _BOX_COLOUR, 1 + weight // 3, cv2.LINE_AA)
    return drawn


def heat_map(frame: Frame, density: NDArray[np.float32]) -> Frame:
    """A copy of the frame, coloured where the people are: blue for the fewest, red for the most."""
    smooth = cv2.GaussianBlur(density, (0, 0), 1)
    # The root lets a lone person show beside a crowd. The floor keeps an empty scene's noise unseen.
    heat = np.sqrt(np.clip(smooth / max(float(smooth.max()), _FAINTEST_PEAK), 0, 1))
    cover = np.clip(2 * heat - 0.2, 0, 0.6)[..., None]
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)
    # Only 8-bit pictures are made at the frame's size, which may be 24 megapixels.
    size = frame.shape[1], frame.shape[0]
    drawn = cv2.resize(np.rint(255 * (1 - cover)).astype(np.uint8).repeat(3, axis=2), size)
    cv2.multiply(frame, drawn, drawn, 1 / 255)
    cv2.add(drawn, cv2.resize((colours * cover).astype(np.uint8), size), drawn)
    return np.asarray(drawn)
