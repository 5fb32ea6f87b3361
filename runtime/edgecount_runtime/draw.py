"""Painting a result on its frame."""

import cv2

from edgecount_runtime.images import Frame
from edgecount_runtime.results import Result

LEVEL_COLOURS = {"low": (70, 150, 30), "medium": (0, 200, 250), "high": (45, 40, 215)}
"""The door lights' green, yellow and red, in BGR."""

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(frame: Frame, result: Result) -> Frame:
    """A copy of the frame with a border and a caption in the level's colour."""
    drawn = frame.copy()
    height, width, _ = drawn.shape
    unit = max(1, min(height, width) // 120)
    colour = LEVEL_COLOURS.get(result.level, (90, 90, 90))
    caption = f"{result.level} {result.scores[result.level]:.0%}"
    scale, weight = max(0.35, unit / 4), max(1, unit // 2)
    (text_width, text_height), _ = cv2.getTextSize(caption, _FONT, scale, weight)
    cv2.rectangle(drawn, (0, 0), (width - 1, height - 1), colour, 2 * unit)
    cv2.rectangle(drawn, (0, 0), (text_width + 6 * unit, text_height + 5 * unit), colour, cv2.FILLED)
    ink = (0, 0, 0) if sum(colour) > 400 else (255, 255, 255)
    cv2.putText(drawn, caption, (3 * unit, text_height + 2 * unit), _FONT, scale, ink, weight, cv2.LINE_AA)
    return drawn
