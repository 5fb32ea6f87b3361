"""A site file's cameras as a plan's clips. No camera is connected to, and no secret is read."""

import json
import math
import os
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec

from edgecount.benchmarking.choices import Choices
from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_bench.pictures import Pictures, copy_video
from edgecount_bench.schema import SAMPLED, Cameras, Clip
from edgecount_runtime.errors import InputError
from edgecount_runtime.live.site import TRACKING_RATE, Camera, Site, check_model, checked, read_tables
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.capture import DEFAULT_RATE, FULL_PASS_EVERY, Side
from edgecount_runtime.media.video import read_video
from edgecount_runtime.model.card import Card

DEFAULT_SIZE = 1280, 720

_OF_THE_CONNECTION = {"password", "ca_file", "size", "fps"}


class _Source(msgspec.Struct):
    source: Address
    size: tuple[Side, Side] | None = None


class _Sources(msgspec.Struct):
    camera: list[_Source]
    model: Annotated[str, msgspec.Meta(min_length=1)] | None = None


class SiteFile:
    def __init__(self, path: Path) -> None:
        self._path, self._sources = path, read_tables(path, _Sources)
        self._tables: list[dict[str, Any]] = [
            {key: value for key, value in table.items() if key not in _OF_THE_CONNECTION}
            | {"source": "frames"}
            for table in read_tables(path, dict)["camera"]
        ]
        self._site = checked({"camera": self._tables}, Site, path)
        self.cameras = self._site.cameras

    @property
    def model(self) -> str:
        name = self._sources.model or DEFAULT_MODEL
        return name if name in MODELS else str((self._path.parent / name).absolute())

    def write_clips(
        self, card: Card, choices: Choices, pictures: Pictures, video: Path | None, folder: Path
    ) -> tuple[list[Clip], list[str]]:
        """The clips and the report's notes. `video`, or else `pictures`, stand in for the live cameras."""
        check_model(self._site, card, self._path)
        alike: dict[tuple[Any, ...], list[int]] = {}
        for number, (camera, own) in enumerate(zip(self.cameras, self._sources.camera, strict=True)):
            recording = video if own.source.is_live else self._recording(own.source, number)
            size = own.size or choices.size or DEFAULT_SIZE
            alike.setdefault((recording or size, *_what_costs(camera, card)), []).append(number)

        clips: list[Clip] = []
        unrecorded: list[str] = []
        for (shows, *_), numbers in alike.items():
            camera, home = self.cameras[numbers[0]], Path(f"camera-{numbers[0]}")
            (folder / home).mkdir()
            (folder / home / "camera.json").write_text(json.dumps(self._tables[numbers[0]]))
            names = tuple(self.cameras[number].name for number in numbers)
            rate = camera.rate or (TRACKING_RATE if camera.follows_people else DEFAULT_RATE)
            if isinstance(shows, Path):
                rate = min(rate, next(read_video(shows, threads=1)).fps)
                own_clips = _recorded_clips(shows, rate, choices.pictures, folder / home)
            else:
                own_clips = pictures.write("resolutions", folder / home, shows, choices.pictures or SAMPLED)
                unrecorded += names
            cameras = Cameras(names, rate, str(home / "camera.json"))
            clips += [
                msgspec.structs.replace(clip, path=str(home / clip.path), cameras=cameras)
                for clip in own_clips
            ]
        note = (
            f"No recording of {', '.join(unrecorded)}: every picture is counted whole, which a real scene "
            "seldom needs, and decoding is left out. Give one with --input."
        )
        return clips, [note] if unrecorded else []

    def _recording(self, source: Address, number: int) -> Path:
        path = self._path.parent / source.reveal()
        if not os.path.isfile(path):  # noqa: PTH113 - never raises
            raise InputError(
                self._path, f"camera {number + 1}, source: is not a URL, a V4L2 camera or a file"
            )
        return path


def _what_costs(camera: Camera, card: Card) -> tuple[Any, ...]:
    """A level model looks at each zone. For a counter, the zones' and lines' shapes cost next to nothing."""
    zones = [zone.polygon for zone in camera.zones] if card.task == "level" else []
    return (
        camera.rate,
        camera.rotate,
        camera.full_pass_every,
        camera.follows_people,
        repr((zones, camera.ignore)),
    )


def _recorded_clips(path: Path, rate: float, most: int | None, folder: Path) -> list[Clip]:
    """The recording, from one full pass to the next, and a few of its frames to count whole."""
    video = copy_video(path, folder, most or math.ceil(FULL_PASS_EVERY * rate))
    frames = [item.frame for item in islice(read_video(path, 1, rate=1), min(most or SAMPLED, SAMPLED))]
    return [
        video,
        *Pictures(len(frames), frames=frames).write("resolutions", folder, (video.width, video.height)),
    ]
