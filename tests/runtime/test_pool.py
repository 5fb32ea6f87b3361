import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import edgecount
from edgecount_runtime.pool import PredictorPool, SharedPredictor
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


def test_cameras_that_want_more_than_there_is_take_turns(model):
    shared, turns = SharedPredictor(model, [None]), []

    def camera(name):
        for _ in range(20):
            with shared.turn():
                turns.append(name)
                while len(turns) < 55 and len(shared._waiting) < 2:  # the others ask again meanwhile
                    time.sleep(0.001)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(camera, "abc", timeout=DEADLINE))
    assert turns[:54] == turns[:3] * 18
    assert sorted(turns[:3]) == list("abc")
