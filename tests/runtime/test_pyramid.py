import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgecount
from edgecount_runtime.inference import boxes, pyramid
from edgecount_runtime.media.synthetic import generated_frame

SQUARES = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(5, 60), st.integers(-9, 9)))


@given(SQUARES, st.integers(-9, 9))
def test_suppression_keeps_the_best_of_each_object_whatever_the_threshold(squares, threshold):
    found = np.array([(x, y, x + side, y + side, score) for x, y, side, score in squares], np.float32)
    found = found.reshape(-1, 5)
    kept = boxes.suppress(found, -np.inf)
    assert boxes.suppress(found, threshold) == [row for row in kept if found[row, 4] >= threshold]
    for row, box in enumerate(found):
        rivals = [other for other in kept if other != row and found[other, 4] >= box[4]]
        overlapping = [other for other in rivals if len(boxes.suppress(found[[other, row]], -np.inf)) == 1]
        assert (row in kept) != bool(overlapping)


@given(st.floats(0.05, 3), st.floats(0.3, 0.5), st.floats(0.3, 0.5))
def test_a_cut_shows_the_place_that_was_asked_for(scale, across, down):
    """On ramps, each pixel's value is its place. Odd sides must not shift the halvings."""
    for axis, ramp in enumerate(
        np.meshgrid(np.arange(403, dtype=np.float32), np.arange(301, dtype=np.float32))
    ):
        corner = across * 403 * scale, down * 301 * scale
        cut = pyramid.Levels(ramp).cut(scale, *corner, 2, 2)
        assert cut[0, 0, 0] + 0.5 == pytest.approx((corner[axis] + 0.5) / scale, abs=0.05 / min(scale, 1))


def test_the_size_of_the_pieces_changes_no_candidate():
    model = edgecount.load("hog-svm")
    rule = model.card.input
    frame = rule.fit(generated_frame(2, 700, 500))
    whole, pieces = (
        pyramid.candidates(model.session, frame, msgspec.structs.replace(rule, width=side, height=side))
        for side in (2000, 90)
    )
    assert len(whole) > 20
    same = np.abs(whole[:, None] - pieces).max(axis=2).min(axis=1) < 0.05
    assert (same.mean(), len(pieces)) == pytest.approx((1, len(whole)), rel=0.05)  # warping rounds
