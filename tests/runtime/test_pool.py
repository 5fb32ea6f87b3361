import threading
from concurrent.futures import CancelledError

import edgecount
from edgecount_runtime.pool import PredictorPool
from support import DEADLINE


def test_work_that_nobody_waits_for_is_dropped(frame):
    started, cancelled, second_began = [], [], threading.Event()

    def work(model, number):
        started.append(number)
        if not number:
            return second_began.wait(DEADLINE)
        second_began.set()
        try:
            for _ in range(10_000):
                model(frame)
        except CancelledError:
            cancelled.append(number)

    results = PredictorPool(edgecount.load("mcnet", threads=2)).map(work, range(100))
    assert next(results)
    results.close()
    assert sorted(cancelled) == sorted(started)[1:]
    assert len(started) < 5
