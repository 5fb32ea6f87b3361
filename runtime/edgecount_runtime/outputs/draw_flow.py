"""Painting zones, lines and trails on a frame."""

import math

import cv2
import numpy as np

from edgecount_runtime.analytics.lines import Crossings, Line
from edgecount_runtime.analytics.polygons import grey_out, in_pixels
from edgecount_runtime.analytics.zones import Wait, ZoneReading
from edgecount_runtime.errors import printable
from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.draw import LEVEL_COLOURS, overlay
from edgecount_runtime.outputs.output import CameraInfo, Reading
from edgecount_runtime.outputs.trails import Trails

TRAIL_SECONDS = 2
LINE_COLOUR = (255, 255, 0)

_UNKNOWN_COLOUR = (90, 90, 90)
_TRAIL_COLOURS = (255, 120, 255), (80, 200, 255), (120, 255, 120), (255, 190, 90), (255, 255, 255)


class FlowPainter:
    """Remembers the last seconds of one camera's tracks."""

    def __init__(self, camera: CameraInfo) -> None:
        self._camera = camera
        self._trails = Trails(TRAIL_SECONDS)

    def add(self, reading: Reading) -> None:
        self._trails.add(reading.tracks, reading.time or 0)

    def paint(self, reading: Reading) -> Frame:
        """A copy of the picture of the reading that was added last."""
        assert reading.picture is not None
        drawn = reading.picture if self._camera.follows_people else overlay(reading.picture, reading.result)
        drawn = np.asarray(cv2.addWeighted(drawn, 0.3, grey_out(drawn, self._camera.ignore), 0.7, 0))
        weight = max(1, min(drawn.shape[:2]) // 240)
        paths = self._trails.paths()
        for track in reading.tracks:
            colour = _TRAIL_COLOURS[track.id % len(_TRAIL_COLOURS)]
            trail = np.array(paths.get(track.id, []), np.int32).reshape(-1, 2)
            cv2.polylines(drawn, [trail], False, colour, weight, cv2.LINE_AA)
            if not track.hidden:
                cv2.circle(drawn, trail[-1].tolist(), round(0.6 * track.size), colour, weight, cv2.LINE_AA)
        captions = []
        for zone in self._camera.zones:
            state, corners = reading.zones[zone.name], in_pixels(zone.polygon, drawn)
            colour = LEVEL_COLOURS.get(state.level, _UNKNOWN_COLOUR)
            cv2.polylines(drawn, [corners], True, colour, weight + 1, cv2.LINE_AA)
            caption = _zone_caption(state) if reading.status == "ok" else reading.status
            captions.append((f"{zone.name}: {caption}", corners[corners.sum(axis=1).argmin()], colour))
        for line in self._camera.lines:
            total = reading.lines.get(line.name, Crossings())
            caption = f"{line.name}: {total.entered} in, {total.exited} out"
            captions.append((caption, _paint_line(drawn, line, weight), LINE_COLOUR))
        for caption, corner, colour in captions:
            _write(drawn, caption, corner.tolist(), colour, weight)
        return drawn


def _zone_caption(zone: ZoneReading) -> str:
    median, longest = zone.wait or Wait()
    wait = f", wait {median:.0f} s, longest {longest:.0f} s" if longest else ""
    return (zone.level if zone.count is None else f"{zone.count:.0f}") + wait + ", ALERT" * bool(zone.alert)


def _paint_line(drawn: Frame, line: Line, weight: int) -> np.ndarray:
    """With an arrow that points `in`. Returns a place for its caption."""
    points = in_pixels(line.points, drawn)
    cv2.polylines(drawn, [points], False, LINE_COLOUR, weight + 1, cv2.LINE_AA)
    (across, down), middle = points[1] - points[0], (points[0] + points[1]) // 2
    tip = middle + np.array([-down, across]) * 14 * weight / max(1, math.hypot(across, down))
    cv2.arrowedLine(drawn, middle.tolist(), tip.astype(int).tolist(), LINE_COLOUR, weight + 1, tipLength=0.4)
    return np.asarray(middle + 8 * weight)


def _write(drawn: Frame, text: str, corner: list[int], colour: tuple[int, ...], weight: int) -> None:
    """On a patch of this colour, moved into the picture if need be."""
    font, scale, text = cv2.FONT_HERSHEY_SIMPLEX, 0.1 + 0.22 * weight, printable(text)
    (width, height), below = cv2.getTextSize(text, font, scale, 1)
    left = max(0, min(corner[0], drawn.shape[1] - width - 4))
    top = max(0, min(corner[1], drawn.shape[0] - height - below - 4))
    cv2.rectangle(drawn, (left, top), (left + width + 4, top + height + below + 4), colour, cv2.FILLED)
    ink = (0, 0, 0) if sum(colour) > 400 else (255, 255, 255)
    cv2.putText(drawn, text, (left + 2, top + height + 2), font, scale, ink, 1, cv2.LINE_AA)
