"""A model's results for one camera's or one video's frames, in turn."""

from collections.abc import Iterable, Iterator

from edgecount_runtime.inference.recounting import AHEAD, Plan, Recounter, Seen
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import VideoFrame
from edgecount_runtime.pool import PredictorPool
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import Result


class VideoCounter:
    """A counter that finds heads looks only at what has changed. Any other model sees each frame whole."""

    def __init__(self, model: Predictor, full_pass_every: float) -> None:
        self._model, self._full_pass_every = model, full_pass_every
        self._recounter = _new_recounter(model, full_pass_every)

    def __call__(self, frame: Frame, seconds: float) -> Result:
        if not (recounter := self._recounter):
            return self._model(frame)
        try:
            with self._model.turn() as model:
                plan = recounter.plan(frame, seconds)
                return model.postprocess(recounter.join(plan, recounter.look(model.session, plan)))
        except BaseException:  # this frame's changes were noted, and not counted
            self._recounter = _new_recounter(self._model, self._full_pass_every)
            raise


def count_video(
    pool: PredictorPool, frames: Iterable[VideoFrame], full_pass_every: float, *, alone: bool = False
) -> Iterator[tuple[VideoFrame, Result]]:
    """What a `VideoCounter` gives, with several frames under way at once unless each is wanted `alone`."""
    if not (recounter := _new_recounter(pool.model, full_pass_every)):
        yield from pool.map(lambda model, current: (current, model(current.frame)), frames, alone=alone)
        return

    def look(model: Predictor, planned: tuple[VideoFrame, Plan]) -> tuple[VideoFrame, Plan, Seen]:
        return *planned, recounter.look(model.session, planned[1])

    plans = ((current, recounter.plan(current.frame, current.seconds)) for current in frames)
    for current, plan, seen in pool.map(look, plans, alone=alone, most_ahead=AHEAD):
        yield current, pool.model.postprocess(recounter.join(plan, seen))


def _new_recounter(model: Predictor, full_pass_every: float) -> Recounter | None:
    rule = model.card.input
    return Recounter(rule, full_pass_every) if isinstance(rule, Scales) and full_pass_every else None
