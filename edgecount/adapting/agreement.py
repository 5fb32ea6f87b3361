"""Labels from all the evidence: both models' heads, other frames of the view, and the user's corrections.

Where a spot looks the same in several frames, the same thing is there, so those frames vote on it
together. That keeps a seated person whom the teacher finds only now and then, and carries one
correction to every such frame. Stillness alone never makes a head background.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from edgecount.adapting.folder import Points
from edgecount.adapting.looking import are_same, mass_near
from edgecount.data.labels.orientation import Orientation
from edgecount.data.samples import Sample
from edgecount.models.counter import FIRST_SIZE
from edgecount.training.labelling import FAINT, SURE, with_teacher_heads
from edgecount_runtime.inference.heads import Heads
from edgecount_runtime.media.images import read_image, rescale

LIKELY, POSSIBLE = 0.25, 0.1
"""The teacher's masses from which a head is taken: alone, and if the student finds it too."""
DOUBTFUL = SURE / 2
"""A mass that `with_teacher_heads` takes for unknown."""
DOUBTFUL_SHARE = 0.4
"""Of the doubtful heads, those that proved to be people on validation frames."""
PACKED_PEOPLE, PACKED_REACH = 4, 4
"""People without a peak of their own, within so many head sizes."""
FEWEST_STILL = 3
"""Frames in which a spot must look the same, to be still."""
MOST_CHANGE = 0.45
"""Between two looks of one thing, as a share of its own contrast."""
COMPARED_SIDE = 1280
BY_USER, BY_TEACHER = "your labels", "the teacher's labels"


class Evidence(NamedTuple):
    path: Path
    student: Heads
    teacher: Heads | None
    points: Points | None
    """The user's. A frame has these, or the teacher's heads, or both."""


class Labelled(NamedTuple):
    sample: Sample
    doubtful: Heads
    """Neither taken nor ruled out."""
    doubt: float
    """About how many of its heads may be wrong."""
    unmarked: float = 0
    """About how many people are in the parts that have no labels."""

    @property
    def is_by_user(self) -> bool:
        return self.sample.set_name == BY_USER

    @property
    def people(self) -> float:
        """The best guess at its count."""
        return self.sample.people + self.unmarked


def agree(frames: Sequence[Evidence]) -> list[Labelled]:
    views = defaultdict(list)
    for frame in frames:
        views[Orientation.of(frame.path).upright_size].append(frame)
    labelled = {one.sample.path: one for view in views.values() for one in _agree_in_view(view)}
    return [labelled[frame.path] for frame in frames]


def _agree_in_view(frames: list[Evidence]) -> list[Labelled]:
    found = [_found(frame) for frame in frames]
    all_found = np.vstack(found)
    marked = [
        None if frame.points is None else _with_sizes(frame.points, own, all_found)
        for frame, own in zip(frames, found, strict=True)
    ]
    own_spots = [
        own if marks is None else _joined(marks, own) for own, marks in zip(found, marked, strict=True)
    ]
    spots, owners = np.vstack(own_spots), np.repeat(np.arange(len(frames)), list(map(len, own_spots)))
    if all(marks is not None for marks in marked):
        same = owners[:, None] == np.arange(len(frames))
    else:
        same = _looks_the_same(spots, owners, [frame.path for frame in frames])
    votes = _mean_mass(spots, same, [frame.teacher for frame in frames])
    verdicts = _mean_mass(spots, same, marked)
    is_still = same.sum(axis=1) >= FEWEST_STILL
    known = (verdicts >= 0.5) | (np.isnan(verdicts) & is_still & (votes >= LIKELY))

    labelled = []
    for number, (frame, marks) in enumerate(zip(frames, marked, strict=True)):
        if marks is not None:
            sample = Sample(frame.path, marks[:, :2], set_name=BY_USER, sizes=marks[:, 2])
            labelled.append(Labelled(sample, marks[:0], 0))
            continue
        here = np.flatnonzero(owners == number).tolist()
        # A head that both models missed in this frame may be known from one that looks the same there.
        others = np.flatnonzero(same[:, number] & known)
        others = others[~are_same(spots[others], spots[here]).any(axis=1)]
        while len(others):
            here.append(others[0])
            others = others[~are_same(spots[others], spots[others[:1]])[:, 0]]
        labelled.append(_decide(frame, spots[here], votes[here], verdicts[here], is_still[here]))
    return labelled


def _decide(
    frame: Evidence,
    spots: Heads,
    votes: NDArray[np.float32],
    verdicts: NDArray[np.float32],
    is_still: NDArray[np.bool_],
) -> Labelled:
    student, is_open = mass_near(spots, frame.student), np.isnan(verdicts)
    taken = np.where(
        is_open, (votes >= LIKELY) | ((votes >= POSSIBLE) & (student >= LIKELY)), verdicts >= 0.5
    )
    # What moves, and looks like a head to the student, may be someone whom the teacher missed.
    doubtful = (
        is_open & ~taken & ((votes >= POSSIBLE) | (spots[:, 3] >= SURE) | (~is_still & (student >= LIKELY)))
    )
    # The student learnt packed crowds from true labels, and the teacher overcounts them.
    packed = is_open & _is_packed(spots, frame)
    taken, doubtful = taken & ~packed, doubtful & ~packed
    heads = spots.copy()
    heads[:, 3] = np.where(taken, np.maximum(spots[:, 3], 1), DOUBTFUL)
    sample = with_teacher_heads(Sample(frame.path, heads[:0, :2]), heads[taken | doubtful | packed])
    shaky = is_open & taken & (votes < SURE)
    in_packed = float(frame.student[_is_packed(frame.student, frame), 3].sum())
    doubt = float(shaky.sum() + doubtful.sum()) / 2 + in_packed
    unmarked = DOUBTFUL_SHARE * float(doubtful.sum()) + in_packed
    return Labelled(replace(sample, set_name=BY_TEACHER), heads[doubtful | packed], doubt, unmarked)


def _is_packed(spots: Heads, frame: Evidence) -> NDArray[np.bool_]:
    """Whether, around each spot, the teacher sees far more people than it can tell apart."""
    assert frame.teacher is not None
    x, y, _, mass = frame.teacher.T
    is_near = np.hypot(spots[:, :1] - x, spots[:, 1:2] - y) < PACKED_REACH * spots[:, 2:3]
    return np.asarray(is_near @ (mass - 1).clip(0) > PACKED_PEOPLE)


def _found(frame: Evidence) -> Heads:
    """Every head of either model, with the teacher's mass."""
    teacher = frame.student[:0] if frame.teacher is None else frame.teacher
    return _joined(teacher[teacher[:, 3] > FAINT], frame.student * np.array([1, 1, 1, 0], np.float32))


def _joined(first: Heads, others: Heads) -> Heads:
    return np.vstack([first, others[~are_same(others, first).any(axis=1)]])


def _with_sizes(points: Points, found: Heads, found_in_view: Heads) -> Heads:
    """A click has the size of the head that was found there, or else of those ever found near there."""
    marks = np.column_stack([points, np.full(len(points), FIRST_SIZE), np.ones(len(points))]).astype(
        np.float32
    )
    if len(found_in_view) and len(points):
        nearest = KDTree(found_in_view[:, :2]).query(points, list(range(1, min(len(found_in_view), 7) + 1)))[
            1
        ]
        marks[:, 2] = np.median(found_in_view[nearest, 2], axis=1)
    if len(found) and len(points):
        apart, nearest = KDTree(found[:, :2]).query(points)
        marks[:, 2] = np.where(apart < found[nearest, 2] / 2, found[nearest, 2], marks[:, 2])
    return marks


def _looks_the_same(spots: Heads, owners: NDArray[np.intp], paths: list[Path]) -> NDArray[np.bool_]:
    """For each spot and each frame: whether that frame shows there what the spot's own frame does."""
    size = Orientation.of(paths[0]).upright_size
    scale = min(1, COMPARED_SIDE / max(size))
    greys = (cv2.cvtColor(rescale(read_image(path).frame, scale), cv2.COLOR_BGR2GRAY) for path in paths)
    stack = np.stack([cv2.GaussianBlur(grey, (3, 3), 0) for grey in greys])
    same = owners[:, None] == np.arange(len(paths))
    for number, (x, y, side, _) in enumerate((spots * scale).tolist()):
        reach, step = max(3, round(0.6 * side)), max(1, round(side / 12))
        rows, columns = (slice(max(0, int(at) - reach), int(at) + reach + 1, step) for at in (y, x))
        patches = stack[:, rows, columns].reshape(len(paths), -1).astype(np.float32)
        own = patches[owners[number]]
        same[number] |= (patches - own).std(axis=1) < MOST_CHANGE * own.std()
    return np.asarray(same)


def _mean_mass(spots: Heads, same: NDArray[np.bool_], heads: Sequence[Heads | None]) -> NDArray[np.float32]:
    """Each spot's mass among these heads, over the frames that look the same there. NaN if none has any."""
    total, voters = np.zeros((2, len(spots)), np.float32)
    for number, frame_heads in enumerate(heads):
        if frame_heads is not None:
            alike = same[:, number]
            total[alike] += mass_near(spots[alike], frame_heads).clip(max=1)
            voters += alike
    return np.divide(total, voters, out=np.full_like(total, np.nan), where=voters > 0)
