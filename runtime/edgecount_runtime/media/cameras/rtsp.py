"""RTSP cameras."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from urllib.parse import urlsplit

import av

from edgecount_runtime.media.cameras.certificates import ffmpeg_trust
from edgecount_runtime.media.cameras.packets import Packet, RefusedError, video_packets
from edgecount_runtime.media.capture import Capture
from edgecount_runtime.media.decoding import cause_of

_RTSPS_PORT = 322
# The camera's description names the codec, so there is no need to wait for a key frame to learn it.
_OPTIONS = {"allowed_media_types": "video", "probesize": "32", "fpsprobesize": "0"}


@contextmanager
def connect(url: str, capture: Capture) -> Iterator[Iterator[Packet]]:
    """By TCP, which loses nothing; or by UDP, for a camera that refuses TCP or sends nothing over it."""
    parts = urlsplit(url)
    with ExitStack() as stack:
        options, transports = _OPTIONS, ["tcp", "udp"]
        if parts.scheme == "rtsps":
            trust = ffmpeg_trust(parts.hostname or "", parts.port or _RTSPS_PORT, capture)
            options, transports = options | stack.enter_context(trust), ["tcp"]  # UDP would not be encrypted
        causes = []
        for transport in transports:
            with ExitStack() as attempt:
                try:
                    settings = options | {"rtsp_transport": transport}
                    container = av.open(url, "r", "rtsp", container_options=settings, timeout=capture.timeout)
                    packets = video_packets(attempt.enter_context(container), capture.timeout)
                    first = next(packets)
                except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
                    raise RefusedError from None
                except av.HTTPNotFoundError:
                    raise ValueError("has no stream at this path") from None
                except ConnectionRefusedError:
                    raise
                except (av.ExitError, StopIteration):
                    causes.append(f"gives no video within {capture.timeout:g} s")
                except av.FFmpegError as error:
                    causes.append(f"gives no video: {cause_of(error)}")
                else:
                    yield chain([first], packets)
                    return
        raise ValueError(causes[0])
