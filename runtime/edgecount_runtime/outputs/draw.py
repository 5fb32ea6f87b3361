"""Painting a result on its frame."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.media.images import Frame
from edgecount_runtime.results import Box, DensityResult, DetectionResult, Head, LevelResult, Result

LEVEL_COLOURS = {"low": (70, 150, 30), "medium": (0, 200, 250), "high": (45, 40, 215)}
"""The door lights' green, yellow and red, in BGR."""

HEAT_RANGE = 0.5, 200
"""People in a hundredth of the picture, at the ends of the heat map's scale."""

_BOX_COLOUR = (60, 255, 60)
_MARK_COLOUR = (255, 255, 255)
_TICKS = 1, 10, 100
_SPREAD = 0.018  # of the picture's side: how far a person's heat spreads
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
    if isinstance(result, DensityResult):
        _legend(drawn, unit)
    return drawn


def overlay(frame: Frame, result: Result | None, scale: float = 1) -> Frame:
    """A copy of the frame with the result's heat map and heads, or boxes. `scale` is the frame's."""
    match result:
        case DensityResult(density=density, heads=heads):
            return _mark(heat_map(frame, density), heads or [], scale)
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


def _mark(drawn: Frame, heads: list[Head], scale: float) -> Frame:
    for head in heads:
        centre, radius = (
            (round(head.x * scale), round(head.y * scale)),
            max(2, round(0.6 * head.size * scale)),
        )
        cv2.circle(drawn, centre, radius, _MARK_COLOUR, max(1, radius // 10), cv2.LINE_AA)
    return drawn


def _legend(drawn: Frame, unit: int) -> None:
    """The heat map's scale, along the bottom edge."""
    height, width, _ = drawn.shape
    scale, weight = max(0.3, unit / 9), max(1, unit // 5)
    title = "people in 1% of the picture"
    (length, line), _ = cv2.getTextSize(title, _FONT, scale, weight)
    left, top = 2 * unit + line, height - 2 * unit - 5 * line
    if top < height / 2 or left + length + line > width:
        return
    drawn[top : top + 5 * line, left - line : left + length + line] //= 3
    ramp = np.linspace(0, 255, length).astype(np.uint8)[None]
    drawn[top + 2 * line : top + 3 * line, left : left + length] = cv2.applyColorMap(ramp, cv2.COLORMAP_TURBO)
    labels = [(title, left, top + 3 * line // 2)]
    for people in _TICKS:
        across = left + int(length * _heat(np.array(people))) - line * len(f"{people:g}") // 3
        labels.append((f"{people:g}", across, top + 9 * line // 2))
    for text, *origin in labels:
        cv2.putText(drawn, text, origin, _FONT, scale, _MARK_COLOUR, weight, cv2.LINE_AA)


def _heat(people: NDArray[np.floating]) -> NDArray[np.float64]:
    """From 0 to 1. The logarithm lets a lone person show beside a crowd."""
    least, most = np.log(HEAT_RANGE)
    return np.asarray((np.log(np.clip(people, *HEAT_RANGE)) - least) / (most - least))


def heat_map(frame: Frame, density: NDArray[np.float32]) -> Frame:
    """A copy of the frame, coloured where the people are. A colour means the same in every picture."""
    hundredth = density.size / 100
    heat = _heat(hundredth * cv2.GaussianBlur(density, (0, 0), _SPREAD * math.sqrt(density.size)))
    cover = np.clip(2.5 * heat, 0, 0.5)[..., None]
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)
    # Only 8-bit pictures are made at the frame's size, which may be 24 megapixels.
    size = frame.shape[1], frame.shape[0]
    drawn = cv2.resize(np.rint(255 * (1 - cover)).astype(np.uint8).repeat(3, axis=2), size)
    cv2.multiply(frame, drawn, drawn, 1 / 255)
    cv2.add(drawn, cv2.resize((colours * cover).astype(np.uint8), size), drawn)
    return np.asarray(drawn)
