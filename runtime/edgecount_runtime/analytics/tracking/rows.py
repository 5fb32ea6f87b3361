"""Tracks as the rows of an array. Each is a Kalman filter of constant velocity, the same in x and y."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.tracking.appearance import COLOURS, Picture
from edgecount_runtime.inference.heads import Heads

# Standard deviations, in a head's sides and seconds.
PLACE_NOISE = 0.25
FLOW_NOISE = 2.0
FIRST_SPEED = 4.0
"""Where there is no optical flow."""
ACCELERATION = 2.0

WALKED, CLEAR_SCORE = 2.0, 0.7
"""A thing that looks a little like a head neither comes so many sides from its place, nor scores so high."""

Rows = NDArray[Any]
ROW = np.dtype(
    [
        ("id", np.int64),  # 0 until it is confirmed
        *((name, np.complex128) for name in ("place", "velocity", "previous", "origin")),  # x + yj, in pixels
        *((name, np.float64) for name in ("place_variance", "covariance", "speed_variance")),
        *((name, np.float64) for name in ("size", "people", "since", "seen")),
        ("mass", np.float64),  # of all its heads so far
        ("score", np.float64),  # a moving mean of their masses
        ("counted", np.float64),  # when it last had a head that was not faint
        ("colours", np.float32, COLOURS),
        ("is_proven", np.bool_),  # it has walked, or been a clear head
        ("is_before_gap", np.bool_),
    ],
    align=True,
)


def new_rows(found: Heads, picture: Picture, seconds: float, before: Picture | None, elapsed: float) -> Rows:
    """A track for each head. `before` is the frame of `elapsed` seconds ago, which gives its velocity."""
    rows = np.zeros(len(found), ROW)
    if not len(rows):
        return rows
    rows["place"] = rows["previous"] = rows["origin"] = found[:, 0] + 1j * found[:, 1]
    rows["size"], rows["mass"], rows["people"] = found[:, 2], np.minimum(found[:, 3], 1), 1
    rows["since"] = rows["seen"] = rows["counted"] = seconds
    rows["score"] = rows["mass"]
    rows["place_variance"], rows["speed_variance"] = PLACE_NOISE**2, FIRST_SPEED**2
    rows["colours"] = picture.colours(rows["place"], rows["size"])
    if before and elapsed:
        moves, known = picture.moves_since(before, rows["place"], rows["size"])
        rows["velocity"][known], rows["speed_variance"][known] = moves[known] / elapsed, FLOW_NOISE**2
    return rows


def predicted(rows: Rows, seconds: float) -> Rows:
    ahead, time = rows.copy(), seconds - rows["seen"]
    speed_variance, growth = rows["speed_variance"], ACCELERATION**2 * time
    ahead["place"] += rows["velocity"] * time
    ahead["place_variance"] += time * (2 * rows["covariance"] + time * (speed_variance + growth / 3))
    ahead["covariance"] += time * (speed_variance + growth / 2)
    ahead["speed_variance"] += growth
    return ahead


def corrected(ahead: Rows, heads: Rows) -> Rows:
    """Each predicted track, once its head is seen."""
    rows = ahead.copy()
    error, variance = heads["place"] - ahead["place"], ahead["place_variance"] + PLACE_NOISE**2
    place_gain, speed_gain = ahead["place_variance"] / variance, ahead["covariance"] / variance
    rows["place"] += place_gain * error
    rows["velocity"] += speed_gain * error
    rows["speed_variance"] -= speed_gain * ahead["covariance"]
    rows["place_variance"] *= 1 - place_gain
    rows["covariance"] *= 1 - place_gain
    rows["size"] += 0.3 * (heads["size"] - ahead["size"])
    rows["colours"] += 0.2 * (heads["colours"] - ahead["colours"])
    rows["mass"] += heads["mass"]
    rows["score"] += 0.2 * (heads["mass"] - ahead["score"])
    rows["counted"] = np.maximum(ahead["counted"], heads["counted"])
    has_walked = abs(rows["place"] - rows["origin"]) > WALKED * rows["size"]
    rows["is_proven"] |= has_walked | (rows["score"] >= CLEAR_SCORE)
    rows["seen"] = heads["seen"]
    return rows


def speeds(rows: Rows) -> NDArray[np.float64]:
    """In sides a second."""
    return np.asarray(abs(rows["velocity"]) / rows["size"])
