from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.adapting import report
from edgecount.adapting.agreement import Evidence, agree
from edgecount.adapting.pasting import cut_out_people, paste_crowd
from edgecount.training.crops import picture_of

SEAT, POSTER, FRAMES = (40, 30), (150, 30), 8


def walker(number):
    return 20 + 22 * number, 70


def picture(number):
    """Someone sits, a poster hangs, and someone walks by. Each head is a dark disc with a red centre."""
    frame = np.full((200, 200, 3), 150.0) + np.random.default_rng(number).normal(0, 2, (200, 200, 1))
    for x, y in SEAT, POSTER, walker(number):
        cv2.rectangle(frame, (x - 8, y + 5), (x + 8, y + 30), (90, 40, 40), cv2.FILLED)
        cv2.circle(frame, (x, y), 6, (0, 0, 0), cv2.FILLED)
        cv2.circle(frame, (x, y), 3, (0, 0, 255), cv2.FILLED)
    return frame.astype(np.uint8)


def heads(*found):
    return np.float32([(*place, 12, mass) for place, mass in found]).reshape(-1, 4)


def labels(teacher, student=lambda number: [], clicks=None):
    evidence = []
    for number in range(FRAMES):
        cv2.imwrite(name := f"{number}.png", picture(number))
        points = np.float32(clicks) if clicks and not number else None
        evidence.append(Evidence(Path(name), heads(*student(number)), heads(*teacher(number)), points))
    return agree(evidence)


def places(labelled):
    return {tuple(point) for point in labelled.sample.points.astype(int).tolist()}


def test_someone_who_sits_still_is_labelled_even_in_frames_where_the_teacher_missed_them():
    found = labels(lambda number: [(walker(number), 1), *([(SEAT, 0.9)] if number % 3 == 0 else [])])
    assert list(map(places, found)) == [{SEAT, walker(number)} for number in range(FRAMES)]


def test_what_only_the_student_sees_is_background_if_it_is_still_and_unknown_if_it_moves():
    for number, one in enumerate(labels(lambda _: [], lambda number: [(POSTER, 1), (walker(number), 1)])):
        assert (places(one), one.doubtful[:, :2].tolist()) == (set(), [list(walker(number))])
        assert len(one.sample.unknown) == 1


def test_one_corrected_frame_outranks_the_teacher_wherever_the_view_looks_the_same():
    found = labels(lambda number: [(walker(number), 1), (POSTER, 1)], clicks=[SEAT, walker(0)])
    assert list(map(places, found)) == [{SEAT, walker(number)} for number in range(FRAMES)]
    assert [one.is_by_user for one in found] == [True] + [False] * (FRAMES - 1)


@pytest.mark.parametrize(("mass", "said"), [(1, ""), (0.3, "The teacher is unsure"), (0, "Nobody was found")])
def test_weak_labels_are_called_that(mass, said):
    cautions = report.cautions(labels(lambda number: [(walker(number), mass)]))
    assert [text[: len(said)] for text in cautions] == ([said] if said else [])


@pytest.mark.parametrize(
    ("after", "is_worse", "said"),
    [
        ((1, 3), False, "Better"),
        ((2, 4), False, "Not better"),
        ((3, 3), False, "Not better"),
        ((3, 5), True, "Worse"),
    ],
)
def test_the_verdict_is_plain(after, is_worse, said):
    comparison = report.Comparison([], report.Scores([], 2, 4), report.Scores([], *after))
    assert comparison.is_worse == is_worse
    assert report.verdict(comparison, is_dropped=is_worse).startswith(f"{said}: ")


@pytest.mark.parametrize("seed", range(8))
def test_every_head_that_shows_in_a_pasted_crowd_has_its_label(seed):
    found = labels(lambda number: [(walker(number), 1), (SEAT, 1), (POSTER, 1)])
    pictures = [picture_of(one.sample, picture(number)) for number, one in enumerate(found)]
    crowd = paste_crowd(pictures[0], cut_out_people(pictures), 12, np.random.default_rng(seed))
    is_red = (crowd.frame[..., 2] > 150) & (crowd.frame[..., 1] < 50)
    apart = np.linalg.norm(np.argwhere(is_red)[:, None, ::-1] - crowd.heads[:, :2], axis=2)
    assert apart.min(axis=1).max() < 6
    assert (apart.min(axis=0) < 3).sum() > 3


def test_a_crowd_too_packed_for_the_teacher_is_left_to_the_student():
    crowd = [(100 + 10 * step, 150) for step in range(3)]
    found = labels(
        lambda number: [(walker(number), 1), *((place, 4) for place in crowd)],
        lambda _: [(place, 2) for place in crowd],
    )
    assert (places(found[0]), found[0].people) == ({walker(0)}, 7)
    assert "unsure" in report.cautions(found)[0]
