"""Predicting on many sources. One that fails becomes a record, and the rest are still done."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

import cv2

from edgecount_runtime.errors import FileError, InputError
from edgecount_runtime.files import write_file
from edgecount_runtime.media.capture import Capture
from edgecount_runtime.media.images import read_image
from edgecount_runtime.media.sources import Input, expand, read_frames
from edgecount_runtime.media.video import writing_video
from edgecount_runtime.outputs.draw import annotate
from edgecount_runtime.outputs.drawings import Drawings
from edgecount_runtime.outputs.records import Record
from edgecount_runtime.pool import PredictorPool
from edgecount_runtime.predictor import Predictor


def predict_all(
    model: Predictor, sources: Iterable[str], capture: Capture, draw: Path | None = None
) -> Iterator[Record]:
    """A record for each image, frame and failure, in order. A live source goes on until it is lost."""
    pool, drawings = PredictorPool(model), Drawings(draw) if draw else None
    for are_videos, items in groupby(expand(sources, skip=draw), lambda item: item.is_video):
        if not are_videos:
            yield from _predict_images(pool, items, capture, drawings)
            continue
        for item in items:
            try:
                yield from _predict_video(pool, item, capture, drawings)
            except FileError as error:
                yield Record(str(item.source), error=str(error))
            except (OSError, cv2.error) as error:
                yield _not_drawn(item, draw or "", error)


class _Predicted(NamedTuple):
    item: Input
    record: Record
    drawing: bytes | Exception | None = None


def _predict_images(
    pool: PredictorPool, items: Iterator[Input], capture: Capture, drawings: Drawings | None
) -> Iterator[Record]:
    first = list(islice(items, 2))
    predict = partial(_predict_image, capture=capture, draw=bool(drawings))
    # Drawings are named here, in order, so that two threads cannot choose one name.
    for item, record, drawing in pool.map(predict, chain(first, items), alone=len(first) == 1):
        if not drawings or drawing is None:
            yield record
            continue
        path = drawings.path_for(item.name, _drawing_suffix(item))
        try:
            if isinstance(drawing, Exception):
                raise drawing
            write_file(path, drawing)
        except (OSError, cv2.error) as error:
            yield from (record, _not_drawn(item, path, error))
        else:
            yield replace(record, drawing=path)


def _predict_image(model: Predictor, item: Input, *, capture: Capture, draw: bool) -> _Predicted:
    name, path = str(item.source), item.source.reveal()
    try:
        if item.error:
            raise item.error
        record = Record(name, result := model(capture.upright(model.decode(path))))
        # A second, full-size decode: drawing must not change the result.
        frame = capture.upright(read_image(path).frame) if draw else None
    except FileError as error:
        return _Predicted(item, Record(name, error=str(error)))
    if frame is None:
        return _Predicted(item, record)
    try:
        return _Predicted(
            item, record, cv2.imencode(_drawing_suffix(item), annotate(frame, result))[1].tobytes()
        )
    except cv2.error as error:
        return _Predicted(item, record, error)


def _drawing_suffix(item: Input) -> str:
    suffix = item.name.suffix.lower()
    return suffix if suffix in (".jpg", ".jpeg") else ".png"


def _not_drawn(item: Input, place: str | Path, error: Exception) -> Record:
    return Record(str(item.source), error=f"{item.source}: not drawn: {FileError(place, error)}")


def _predict_video(
    pool: PredictorPool, item: Input, capture: Capture, drawings: Drawings | None
) -> Iterator[Record]:
    from edgecount_runtime.video_counter import count_video  # one picture should not wait for it

    drawing = drawings.path_for(item.name, ".mp4") if drawings else None
    frames, is_live = read_frames(item.source, capture, pool.model.threads), item.source.is_live

    with ExitStack() as stack:
        add_frame, failure = None, None
        try:
            for current, result in count_video(pool, frames, capture.full_pass_every, alone=is_live):
                try:
                    if drawing:
                        add_frame = add_frame or stack.enter_context(writing_video(drawing, current))
                        add_frame(annotate(current.frame, result), current.seconds)
                except OSError as error:  # the results go on without their drawing
                    drawing, failure = None, error
                yield Record(
                    str(item.source), result, None, current.number, round(current.seconds, 3), drawing
                )
        except BaseException as error:
            # Keep the drawing of the frames that there were. An interruption is how a live source ends.
            if not failure and (
                isinstance(error, InputError) or (is_live and not isinstance(error, Exception))
            ):
                stack.close()
            raise
        if failure:
            raise failure
