"""USB and other V4L2 cameras."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from edgecount_runtime.media.cameras.packets import Packet, video_packets
from edgecount_runtime.media.capture import Capture

DEFAULT_SIZE = 640, 480
SYSFS = Path("/sys/class/video4linux")

_RIBBON_DRIVERS = "unicam", "rp1-cfe", "bcm2835-isp", "pispbe"
"""They give a Raspberry Pi sensor's raw data, which only libcamera can make a picture of."""
_RIBBON_ADVICE = (
    "is a Raspberry Pi ribbon camera, which needs libcamera; serve it with MediaMTX "
    "(`source: rpiCamera` for a path named cam), and give rtsp://127.0.0.1:8554/cam as the source"
)
_CAUSES = {errno.ENOTTY: "is not a V4L2 camera", errno.EBUSY: "is in use by another program"}


@contextmanager
def connect(device: str, capture: Capture) -> Iterator[Iterator[Packet]]:
    """The driver takes the size and rate nearest to those asked for."""
    with suppress(OSError):
        if (SYSFS / Path(device).resolve().name / "name").read_text().startswith(_RIBBON_DRIVERS):
            raise ValueError(_RIBBON_ADVICE)
    options = {"video_size": "{}x{}".format(*capture.size or DEFAULT_SIZE)}
    if capture.fps:
        options["framerate"] = str(capture.fps)
    with _open(device, options, capture) as container:
        yield video_packets(container, capture.timeout)


def _open(device: str, options: dict[str, str], capture: Capture) -> av.container.InputContainer:
    # USB 2 carries large pictures at a useful rate only as MJPEG, which not every camera has.
    if capture.size or capture.fps:
        with suppress(av.FFmpegError):
            compressed = options | {"input_format": "mjpeg"}
            return av.open(device, "r", "v4l2", container_options=compressed, timeout=capture.timeout)
    try:
        return av.open(device, "r", "v4l2", container_options=options, timeout=capture.timeout)
    except av.FFmpegError as error:
        if error.errno in _CAUSES:
            raise ValueError(_CAUSES[error.errno]) from None
        raise
