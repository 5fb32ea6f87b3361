"""Where the `edgecount` command starts."""

import gc
import os
import signal
import sys


def run() -> None:
    # OpenCV would repeat, less clearly, each error that we report. It reads this as it loads.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Imports make many objects and no garbage. Searching them for cycles, as they load and again
    # at exit, would be a tenth of a short run.
    gc.disable()
    from edgecount.cli import main

    gc.freeze()
    gc.enable()
    # Ending by exception removes half-written files and stops child processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        main(prog_name="edgecount")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
