"""An adaptation: pick frames, label them, let the user correct them, fine-tune, and export."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edgecount import checkpoint
from edgecount.adapting import looking, report
from edgecount.adapting.agreement import Evidence, Labelled, agree
from edgecount.adapting.exporting import export
from edgecount.adapting.folder import Folder, Record, as_heads, as_rows
from edgecount.adapting.picking import pick_frames
from edgecount.adapting.sources import Sources
from edgecount.adapting.tuning import fine_tune
from edgecount.checkpoint import Model
from edgecount.registry import DEFAULT_MODEL
from edgecount.training.report import progress
from edgecount_export.frames import MIN_IMAGES
from edgecount_runtime.errors import InputError, ModelError, printable
from edgecount_runtime.media.capture import Capture
from edgecount_runtime.media.images import read_image
from edgecount_runtime.model.card import Card, TrainingSet

PIXELS_PER_FRAME = 500_000
"""The teacher's allowance. Where small heads need more, it labels fewer frames, and so takes no longer."""

log = logging.getLogger(__name__)


class Options(NamedTuple):
    init: Path
    frames: int
    epochs: int
    minutes: float
    """For which each live camera is recorded."""
    capture: Capture
    backbone: Path | None
    review_port: int | None
    """None for no review, and 0 for any free port."""


class Outcome(NamedTuple):
    findings: list[str]
    """The verdict, and any cautions."""
    faults: int
    """Inputs and exports that failed. Each was logged."""


def adapt(names: Sequence[str], folder: Folder, options: Options) -> Outcome:
    """Fit the counter to the camera that these sources show. With none, carry on with the folder's frames."""
    start = checkpoint.load_model(options.init, DEFAULT_MODEL)
    if not start.card.input.finds_heads:
        raise ModelError(options.init, "is from before litecount found heads; leave out --init")
    if options.init.resolve() == folder.checkpoint.resolve():
        raise ModelError(options.init, "would be replaced by this run; choose another --out")
    teacher = cache(partial(looking.load_teacher, options.backbone))
    sources = Sources(names, options.capture, options.minutes, folder) if names else None
    if record := folder.read_record():
        _check_same(sources, record, folder)
        log.info("carrying on with the %d frames in %s", len(record.frames), folder.frames)
    elif sources:
        if sources.is_live or options.backbone:
            teacher()  # a missing backbone should not show only after hours of recording
        record = pick_frames(sources, options.frames, folder, "1/4 picking frames")
    else:
        raise InputError(folder.root, "holds no frames to carry on with; name a SOURCE")

    _look_with_student(start, record, folder)
    _look_with_teacher(teacher, record, folder, options.frames * PIXELS_PER_FRAME)
    learnt, kept_out = labelled_frames(record, folder)
    if options.review_port is not None:
        from edgecount.adapting.review import review  # only this needs the web server

        review(folder, learnt, kept_out, options.review_port)
        learnt, kept_out = labelled_frames(record, folder)

    log.info("3/4 training on %d frames, with %d kept out", len(learnt), len(kept_out))
    network, card = fine_tune(start, learnt, kept_out, options.epochs, folder.training)
    adapted = Model(network, _with_camera(card, learnt, record, folder))
    comparison = report.Comparison(kept_out, report.score(start, kept_out), report.score(adapted, kept_out))
    # The teacher's labels cannot overrule what the user's have taught.
    is_dropped = comparison.is_worse and (_has_corrections(kept_out) or not _has_corrections(learnt))
    findings = [report.verdict(comparison, is_dropped=is_dropped), *report.cautions(learnt + kept_out)]

    log.info("4/4 exporting, which takes about a minute")
    failed = export(start if is_dropped else adapted, folder, with_int8=len(record.frames) >= MIN_IMAGES)
    report.write_report(folder, findings, comparison, learnt)
    return Outcome(findings, failed + (sources.faults if sources else 0))


def _check_same(sources: Sources | None, record: Record, folder: Folder) -> None:
    if sources and sources.checksum != record.sources:
        raise InputError(
            folder.root,
            "holds frames of other sources, or the sources have changed; choose another --out, "
            "or leave out SOURCE to carry on with those frames",
        )


def _look_with_student(student: Model, record: Record, folder: Folder) -> None:
    if record.student_id == student.card.weights_id:
        return
    with progress("2/4 counting", 0, len(record.frames)) as advance:
        for picked in record.frames:
            picked.student = as_rows(
                looking.student_heads(student, read_image(folder.frames / picked.name).frame)
            )
            advance(1)
    record.student_id = student.card.weights_id
    folder.write_record(record)


def _look_with_teacher(teacher: Callable[[], Model], record: Record, folder: Folder, allowance: int) -> None:
    labels, spent = folder.read_labels(), sum(picked.pixels for picked in record.frames)
    waiting = [picked for picked in record.frames if picked.teacher is None and picked.name not in labels]
    view_heads = np.vstack([as_heads(picked.student) for picked in record.frames])
    # It ends with the frames or with the allowance, whichever comes first.
    share = (allowance - spent) // max(1, len(waiting))
    with progress("2/4 labelling", 0, allowance - spent) as advance:
        for picked in waiting:
            split_has_one = any(one.pixels for one in record.frames if one.is_kept_out == picked.is_kept_out)
            if spent >= allowance and split_has_one:
                continue
            frame = read_image(folder.frames / picked.name).frame
            scale = looking.first_scale(frame, view_heads)
            heads, picked.pixels = looking.teacher_heads(teacher(), frame, scale, as_heads(picked.student))
            picked.teacher, spent = as_rows(heads), spent + picked.pixels
            folder.write_record(record)
            advance(max(picked.pixels, share))


def labelled_frames(record: Record, folder: Folder) -> tuple[list[Labelled], list[Labelled]]:
    """The frames to learn from, and those that are kept out."""
    labels = folder.read_labels()
    known = [picked for picked in record.frames if picked.teacher is not None or picked.name in labels]
    known.sort(key=lambda picked: (picked.is_kept_out, picked.name))
    evidence = [
        Evidence(
            folder.frames / picked.name,
            as_heads(picked.student),
            None if picked.teacher is None else as_heads(picked.teacher),
            labels.get(picked.name),
        )
        for picked in known
    ]
    # The frames that are kept out have no vote on those that are learnt.
    learnt = sum(not picked.is_kept_out for picked in known)
    return agree(evidence[:learnt]), agree(evidence)[learnt:]


def _has_corrections(frames: Sequence[Labelled]) -> bool:
    return any(one.is_by_user for one in frames)


def _with_camera(card: Card, learnt: Sequence[Labelled], record: Record, folder: Folder) -> Card:
    """The card lists the frames, and the files that they came from, so that `eval` can leave those out."""
    origins = {folder.frames / picked.name: picked.origin for picked in record.frames}
    sets = []
    for labelled_by, is_by_user in ("people", True), ("model: teacher", False):
        if samples := [one.sample for one in learnt if one.is_by_user == is_by_user]:
            ids = {frame_id for sample in samples for frame_id in (sample.frame_id, origins[sample.path])}
            name = printable(folder.root.resolve().name)
            sets.append(
                TrainingSet(
                    name, len(samples), "one camera", labelled_by=labelled_by, frame_ids=b"".join(sorted(ids))
                )
            )
    return msgspec.structs.replace(card, training_sets=(*card.training_sets, *sets), scores=())
