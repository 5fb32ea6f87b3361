"""The benchmark's inputs, made from a folder of photographs."""

import os
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2

from edgecount_runtime.media.images import IMAGE_SUFFIXES, Frame, read_image
from edgecount_runtime.media.sources import list_files, spread
from edgecount_runtime.media.video import VideoFrame, writing_video

DISTINCT = 100
PICTURES = {"A thumbnail": (160, 120), "1080p": (1920, 1080), "24 MP": (6000, 4000)}
SMALL = 320, 240
FPS = 4


class Inputs(NamedTuple):
    pictures: dict[str, Path]
    few: Path
    many: Path
    """Ten times the images of `few`."""
    video: Path


def make_inputs(photographs: Path, folder: Path, images: int, seconds: int) -> Inputs:
    paths = spread(list(list_files(photographs, IMAGE_SUFFIXES)), DISTINCT)
    frames = [read_image(path).frame for path in paths]
    pictures = {name: _write(frames[0], size, folder / f"{name}.jpg") for name, size in PICTURES.items()}
    small = [_write(frame, SMALL, folder / f"{number}.jpg") for number, frame in enumerate(frames)]
    for name, count in ("few", images // 10), ("many", images):
        (folder / name).mkdir()
        for number, path in enumerate(islice(cycle(small), count)):
            os.link(path, folder / name / f"{number}.jpg")
    stills = [read_image(path).frame for path in small]
    with writing_video(folder / "video.mp4", VideoFrame(stills[0], 0, 0, FPS)) as add:
        for number in range(seconds * FPS):
            add(stills[number // FPS % len(stills)], number / FPS)
    return Inputs(pictures, folder / "few", folder / "many", folder / "video.mp4")


def _write(frame: Frame, size: tuple[int, int], path: Path) -> Path:
    cv2.imwrite(str(path), cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
    return path
