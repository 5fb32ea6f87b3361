"""Several frames at once, a core each. That shares out decoding too, which an engine's threads do not."""

import heapq
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TypeVar

from edgecount_runtime.engines import Outputs, Session
from edgecount_runtime.errors import InputError
from edgecount_runtime.hardware.cores import Place, place_for_each_core
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.file import ModelFile
from edgecount_runtime.model.preferences import LARGE_MACS
from edgecount_runtime.predictor import Predictor

Item = TypeVar("Item")
Done = TypeVar("Done")
Work = Callable[[Predictor, Item], Done]


class SharedPredictor(Predictor):
    """A model for several threads. In the order in which they ask, each gets the fastest idle copy."""

    def __init__(self, model: Predictor, places: list[Place]) -> None:
        """Make it on the main thread: while an engine loads, standard output is diverted."""
        vars(self).update(vars(model))
        places = _usable(model, places)
        file = ModelFile(model.path, model.card)
        self.copies = [Predictor(file, 1, cpus) for cpus in places] if len(places) > 1 else [model]
        self._idle, self._waiting = list(range(len(self.copies))), deque[int]()
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[Predictor]:
        with self._changed:
            self._waiting.append(caller := threading.get_ident())
            self._changed.wait_for(lambda: self._idle and self._waiting[0] == caller)
            self._waiting.popleft()
            number = heapq.heappop(self._idle)
            self._changed.notify_all()
        try:
            with self.copies[number].turn() as model:
                yield model
        finally:
            with self._changed:
                heapq.heappush(self._idle, number)
                self._changed.notify_all()


def shared_by(cameras: int, model: Predictor) -> Predictor:
    """One camera keeps the model's own threads. Several get a core each, or take turns."""
    return SharedPredictor(model, place_for_each_core()[:cameras])


class PredictorPool:
    def __init__(self, model: Predictor) -> None:
        self.model = model
        self._places = _usable(
            model, [model.cpus] * model.threads + [model.spare_cpus] * len(model.spare_cpus)
        )
        self._cancelled = False

    def map(
        self, work: Work[Item, Done], items: Iterable[Item], *, alone: bool = False, most_ahead: int = 1024
    ) -> Iterator[Done]:
        """In order, and only a few ahead. If `items` fails, those before the failure still come.

        `alone` takes one at a time with all the threads, which gives each its result soonest.
        """
        if alone or len(self._places) == 1:
            yield from (_in_turn(self.model, work, item) for item in items)
            return
        shared, failure = self._shared, None
        pending: deque[Future[Done]] = deque()
        pool = ThreadPoolExecutor(len(self._places))
        self._cancelled = False
        try:
            try:
                for item in items:
                    pending.append(pool.submit(_in_turn, shared, work, item))
                    if len(pending) >= min(most_ahead, 2 * len(self._places) + 1):
                        yield pending.popleft().result()
            except InputError as error:
                failure = error
            yield from (future.result() for future in pending)
        finally:
            self._cancelled = True
            pool.shutdown(cancel_futures=True)
        if failure:
            raise failure

    @cached_property
    def _shared(self) -> SharedPredictor:
        shared = SharedPredictor(self.model, self._places)
        for model in shared.copies:
            model.session = partial(self._unless_cancelled, model.session)
        return shared

    def _unless_cancelled(self, run: Session, pixels: Frame) -> Outputs:
        """A large frame takes many calls, and Ctrl-C should not wait for them."""
        if self._cancelled:
            raise CancelledError
        return run(pixels)


def _usable(model: Predictor, places: list[Place]) -> list[Place]:
    """A large network keeps all its threads busy anyway, and each copy would cost its memory again."""
    return places if model.card.macs < LARGE_MACS else places[:1]


def _in_turn(model: Predictor, work: Work[Item, Done], item: Item) -> Done:
    with model.turn() as own:
        return work(own, item)
