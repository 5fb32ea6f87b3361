"""Picking varied frames to learn from, and others to keep out."""

import shutil

import numpy as np

from edgecount.adapting.folder import KEPT_OUT, LEARNT, VERSION, Folder, Picked, Record
from edgecount.adapting.sources import Candidate, Sources
from edgecount.data.samples import hold_out_blocks
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.files import write_file
from edgecount_runtime.media.sources import spread

FEWEST_FRAMES = 4
MOST_LABELLED = 400
KEPT_OUT_EVERY = 6
"""One of so many frames is kept out."""
BLOCKS = 18
"""Stretches of time. Neighbours are near copies, so whole stretches are kept out."""
LABELS_TO_SPARE = 24
"""With fewer labelled frames, all of them are learnt."""


def pick_frames(sources: Sources, most: int, folder: Folder, title: str) -> Record:
    """Write the frames and their labels into the folder. `most` does not count the labelled ones."""
    draft = Folder(folder.scratch)
    shutil.rmtree(draft.frames, ignore_errors=True)
    draft.root.mkdir(parents=True, exist_ok=True)  # an unwritable folder should stop the run now
    labelled, labelled_out = sources.labelled(MOST_LABELLED, MOST_LABELLED // KEPT_OUT_EVERY)
    # A stalled camera repeats one picture, which must not be both learnt and kept out.
    known = {one.jpeg for one in labelled + labelled_out}
    unlabelled = list({one.jpeg: one for one in sources.unlabelled(title) if one.jpeg not in known}.values())
    if (total := len(known) + len(unlabelled)) < FEWEST_FRAMES or not (labelled or unlabelled):
        raise EdgecountError(
            f"adapting needs at least {FEWEST_FRAMES} different frames, with some outside val/ and test/; "
            f"the sources gave {total}"
        )
    others, others_out = _hold_out(unlabelled)
    if not labelled_out and (len(labelled) >= LABELS_TO_SPARE or not others_out):
        labelled, labelled_out = hold_out_blocks(labelled)
    if not (labelled_out or others_out):
        others, others_out = hold_out_blocks(others)
    others_out = spread(others_out, max(1, most // KEPT_OUT_EVERY))
    others = varied(others, most - len(others_out))

    # The teacher may run out of time, so any first part of the order has its share of each split.
    order: list[tuple[float, Picked]] = []
    labels = {}
    for split, candidates in (LEARNT, others + labelled), (KEPT_OUT, others_out + labelled_out):
        turns = np.random.default_rng(0).permutation(len(candidates)) / len(candidates)
        for number, (candidate, turn) in enumerate(zip(candidates, turns.tolist(), strict=True), 1):
            name = f"{split}/{number:03}.jpg"
            write_file(draft.frames / name, candidate.jpeg)
            order.append((turn, Picked(name, candidate.origin)))
            if candidate.points is not None:
                labels[name] = candidate.points
    draft.write_labels(labels)
    record = Record(
        VERSION, sources.checksum, [picked for _, picked in sorted(order, key=lambda pair: pair[0])]
    )
    draft.frames.rename(folder.frames)
    folder.write_record(record)
    shutil.rmtree(draft.root)
    return record


def varied(candidates: list[Candidate], most: int) -> list[Candidate]:
    """Half are spread over time. Each of the rest is the one that is least like those before it."""
    if len(candidates) <= most:
        return candidates
    thumbnails = np.stack([candidate.thumbnail for candidate in candidates])
    chosen = spread(list(range(len(candidates))), -(-most // 2))
    distance = np.full(len(candidates), np.inf)
    for position in range(most):
        if position == len(chosen):
            chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.abs(thumbnails - thumbnails[chosen[position]]).mean(axis=1))
        distance[chosen] = -1
    return [candidates[number] for number in sorted(chosen)]


def _hold_out(candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    blocks = min(BLOCKS, len(candidates))
    learnt: list[Candidate] = []
    kept_out: list[Candidate] = []
    for position, candidate in enumerate(candidates):
        is_out = position * blocks // len(candidates) % KEPT_OUT_EVERY == KEPT_OUT_EVERY // 2
        (kept_out if is_out else learnt).append(candidate)
    return learnt, kept_out
