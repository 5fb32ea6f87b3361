"""Which head belongs to which track, and which new track to which lost person.

Costs are roughly negative log likelihoods.
"""

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.tracking.rows import PLACE_NOISE, Rows, speeds

MAX_MATCH_COST, MAX_JOIN_COST = 8.0, 6.0
SIZE_NOISE, COLOUR_NOISE, TURN_NOISE = 0.3, 25.0, 4.0
"""Standard deviations: of a size's logarithm, of a colour, and of a velocity's change while hidden."""
MAX_CUE_COST = 4.0
"""Optical flow and colours fail now and then, so neither can forbid a match alone."""

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]


def match(ahead: Rows, heads: Rows) -> Pairs:
    """The positions of predicted tracks, and of their heads."""
    variance = ahead["place_variance"] + PLACE_NOISE**2
    offsets = ahead["place"][:, None] - heads["place"]
    costs = (offsets.real**2 + offsets.imag**2) / (2 * variance * ahead["size"] ** 2)[:, None]
    tracks, near = np.nonzero(costs < MAX_MATCH_COST)
    one, other = ahead[tracks], heads[near]
    turn = abs(one["velocity"] - other["velocity"]) / one["size"]
    motion = np.minimum(turn**2 / (2 * (one["speed_variance"] + other["speed_variance"])), MAX_CUE_COST)
    # A confirmed track that was just seen goes before a vague or a new one.
    doubt = 0.4 * np.log(variance[tracks] / (2 * PLACE_NOISE**2)) + (one["id"] == 0)
    costs[tracks, near] += motion + doubt + _unlikeness(one, other)
    return _cheapest_pairs(costs, MAX_MATCH_COST)


def join(lost: Rows, new: Rows) -> Pairs:
    """The positions of lost people, and of new tracks that began where they could have walked to."""
    one = lost[:, None]
    gap, size = new["since"] - one["seen"], (one["size"] + new["size"]) / 2
    error = abs(new["previous"] - one["place"] - gap * (one["velocity"] + new["velocity"]) / 2) / size
    pace = (speeds(one) + speeds(new)) / 2
    spread = 1 + np.minimum(abs(gap), 6) * (0.25 + 0.15 * pace)
    turn = abs(one["velocity"] - new["velocity"]) / size / TURN_NOISE
    costs = ((error / spread) ** 2 + turn**2) / 2 + np.log(spread) + _unlikeness(one, new)
    # Two who were long in view together are two people. For a moment, one head can be found twice.
    return _cheapest_pairs(np.where(gap > -0.45, costs, np.inf), MAX_JOIN_COST)


def _unlikeness(one: Rows, other: Rows) -> NDArray[np.float64]:
    colours = np.mean((one["colours"] - other["colours"]) ** 2, axis=-1) / COLOUR_NOISE**2
    sizes = (np.log(one["size"] / other["size"]) / SIZE_NOISE) ** 2
    return np.asarray(np.minimum(colours / 2, MAX_CUE_COST) + sizes / 2)


def _cheapest_pairs(costs: NDArray[np.float64], limit: float) -> Pairs:
    rows, columns = np.nonzero(costs < limit)
    order = np.argsort(costs[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return np.array(list(pairs), np.intp), np.array(list(pairs.values()), np.intp)
