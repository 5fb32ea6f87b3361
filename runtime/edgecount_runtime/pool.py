"""Several frames at once, a thread each. That shares out decoding too, which an engine's threads do not."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cached_property, partial
from queue import SimpleQueue
from typing import TypeVar

from edgecount_runtime.engines import Outputs, Session
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.file import ModelFile
from edgecount_runtime.model.preferences import LARGE_MACS
from edgecount_runtime.predictor import Predictor

Item = TypeVar("Item")
Done = TypeVar("Done")
Work = Callable[[Predictor, Item], Done]


class PredictorPool:
    def __init__(self, model: Predictor) -> None:
        self.model = model
        # A large network keeps all its threads busy anyway, and each copy would cost its memory again.
        self._size = model.threads if model.card.macs < LARGE_MACS else 1
        self._cancelled = False

    def map(self, work: Work[Item, Done], items: Iterable[Item], *, alone: bool = False) -> Iterator[Done]:
        """In order, and only a few ahead. If `items` fails, those before the failure still come.

        `alone` takes one at a time with all the threads, which gives each its result soonest.
        """
        if alone or self._size == 1:
            yield from (work(self.model, item) for item in items)
            return
        idle, failure = self._idle, None
        pending: deque[Future[Done]] = deque()
        pool = ThreadPoolExecutor(self._size)
        self._cancelled = False
        try:
            try:
                for item in items:
                    pending.append(pool.submit(_on_idle_model, idle, work, item))
                    if len(pending) > 2 * self._size:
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
    def _idle(self) -> SimpleQueue[Predictor]:
        """Loaded on the caller's thread: while an engine loads, standard output is diverted."""
        idle: SimpleQueue[Predictor] = SimpleQueue()
        for _ in range(self._size):
            model = Predictor(ModelFile(self.model.path, self.model.card), 1, self.model.cpus)
            model.session = partial(self._unless_cancelled, model.session)
            idle.put(model)
        return idle

    def _unless_cancelled(self, run: Session, pixels: Frame) -> Outputs:
        """A large frame takes many calls, and Ctrl-C should not wait for them."""
        if self._cancelled:
            raise CancelledError
        return run(pixels)


def _on_idle_model(idle: SimpleQueue[Predictor], work: Work[Item, Done], item: Item) -> Done:
    model = idle.get()
    try:
        return work(model, item)
    finally:
        idle.put(model)
