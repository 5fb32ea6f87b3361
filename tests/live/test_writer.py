import os
import resource
import threading

from edgecount_runtime.outputs.writer import MAX_WAITING, NonBlockingWriter
from scenarios.watch.rig import until


def test_a_slow_reader_loses_only_old_and_whole_lines():
    reading, writing = os.pipe()
    writer, lines, total = NonBlockingWriter(writing, "pipe"), [], 3 * MAX_WAITING
    for number in range(total):
        writer.write(f"{number:0999}\n")
    with os.fdopen(reading) as pipe:
        (reader := threading.Thread(target=lines.extend, args=[pipe])).start()
        assert writer.drain()
        os.close(writing)
        reader.join()
    numbers = list(map(int, lines))
    assert numbers == sorted(set(numbers))
    assert numbers[-MAX_WAITING:] == list(range(total - MAX_WAITING, total))
    assert writer.dropped == total - len(numbers) > 0


def test_a_line_that_a_full_disk_cuts_is_finished_when_there_is_room(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    start = 2**30  # past the end of every other file that this process writes
    with (tmp_path / "sparse").open("w+b", buffering=0) as file:
        file.seek(start)
        writer = NonBlockingWriter(file.fileno(), "file")
        resource.setrlimit(resource.RLIMIT_FSIZE, (start + 8, limits[1]))
        try:
            for line in "first\n", "second\n", "third\n":
                writer.write(line)
            assert not writer.drain()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        until(writer.drain)
        file.seek(start)
        assert file.read() == b"first\nsecond\nthird\n"
