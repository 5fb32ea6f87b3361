"""Lay out the public sets as `litecount.toml` reads them: a folder each, with links and a `labels.csv`.

Usage: python recipes/litecount/prepare.py DOWNLOADS EDGECOUNT_DATA OUT. docs/data.md lists the downloads.
"""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import scipy.io
from PIL import Image

from edgecount_runtime.media.sources import spread

HERE = Path(__file__).parent
KIOSK = {
    "person 1": [(72, 180)],
    "person 2": [(240, 432)],
    "person 3": [(516, 684)],
    "person 4": [(756, 852)],
    "person 5": [(936, 1188)],
    "person 6": [(1248, 1344)],
    "nobody": [(0, 48), (456, 492), (708, 744), (876, 912)],
}
"""The frames in which each one stands in view, as a model saw them in every twelfth frame."""
Box = tuple[float, ...]
Picture = tuple[str, Path | np.ndarray, list[Box] | None]
"""Its name in the set, its file or pixels, and its boxes if it is labelled."""


def write(folder: Path, pictures: Iterable[Picture]) -> None:
    rows: list[tuple[object, ...]] = []
    for name, source, boxes in pictures:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(source, Path):
            path.symlink_to(source.resolve())
        else:
            cv2.imwrite(str(path), source, [cv2.IMWRITE_JPEG_QUALITY, 97])
        if boxes is not None:
            rows += [(name, *(f"{at:.1f}" for at in box)) for box in boxes] or [(name, "", "", "", "")]
    if rows:
        with (folder / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("image", "x1", "y1", "x2", "y2"), *rows])


def yolo_boxes(image: Path, classes: set[int]) -> list[Box] | None:
    labels = image.parents[1] / "labels" / f"{image.stem}.txt"
    if not labels.exists():
        return None
    with Image.open(image) as header:
        size = np.array(header.size)
    boxes = []
    for kind, *numbers in map(str.split, labels.read_text().strip().splitlines()):
        pairs = np.array(numbers, float).reshape(-1, 2) * size
        if len(pairs) == 2:  # a centre and a size; more are a polygon
            pairs = np.array([pairs[0] - pairs[1] / 2, pairs[0] + pairs[1] / 2])
        if int(kind) in classes:
            boxes.append((*pairs.min(axis=0), *pairs.max(axis=0)))
    return boxes


def hard_hats(root: Path) -> Iterator[Picture]:
    for split in "train", "valid", "test":
        for number, image in enumerate(sorted(root.glob(f"{split}/images/*"))):
            ours = "train" if split == "valid" and number % 8 else split
            yield f"{ours}/{image.name[:6]}.jpg", image, yolo_boxes(image, {0, 1})


def voc(images: Path, annotations: Path, wanted: str) -> Iterator[Picture]:
    """`wanted` is `person`, `head`, or `nobody` for the pictures without a person."""
    for number, image in enumerate(sorted(images.glob("*/images/*.jpg"), key=lambda path: path.name)):
        tree = ElementTree.parse(annotations / f"{image.stem}.xml")
        found = tree.findall("object/part[name='head']" if wanted == "head" else "object[name='person']")
        corners = "xmin", "ymin", "xmax", "ymax"
        boxes = [tuple(float(mark.findtext(f"bndbox/{end}", "")) for end in corners) for mark in found]
        if bool(boxes) != (wanted == "nobody"):
            yield f"{'train' if number % 16 else 'valid'}/{image.name}", image, boxes


def humans(root: Path) -> Iterator[Picture]:
    """One copy of each photograph. Drone views and rendered figures are left out."""
    copies = {image.name.partition(".rf.")[0]: image for image in sorted(root.glob("*/images/*"))}
    for number, (name, image) in enumerate(sorted(copies.items())):
        every = 10 if "tracking" in name else 3 if name.startswith("img_") else 1
        if re.match(r"-\d+-|DJI|person_", name) or number % every:
            continue
        boxes = yolo_boxes(image, {0}) or []
        # Open Images, with names of 16 digits, has the most statues and posters; its groups have few.
        fewest = 3 if re.match("[0-9a-f]{16}_", name) else 1
        # The teacher's time is best spent on people whom it can see without enlarging them.
        if len(boxes) >= fewest and min(y2 - y1 for _, y1, _, y2 in boxes) > 50:
            yield f"train/{name}.jpg", image, boxes


def sports(root: Path) -> Iterator[Picture]:
    """The one labelled head of each picture, where it is upright."""
    joints = scipy.io.loadmat(root / "joints.mat")["joints"]
    for number, (neck, top) in enumerate(joints[12:14].transpose(2, 0, 1), 1):
        length, centre = np.hypot(*(neck - top)[:2]), (neck + top)[:2] / 2
        with Image.open(image := root / f"images/im{number:05}.jpg") as header:
            inside = (centre > 0).all() and (centre < header.size).all()
        if inside and neck[2] and top[2] and neck[1] - top[1] > 0.7 * length > 7:
            yield f"train/{image.name}", image, [(*centre - 0.42 * length, *centre + 0.42 * length)]


def weather(root: Path) -> Iterator[Picture]:
    """Every fourth camera is kept out. A frame with no label file may show people."""
    images = sorted(root.glob("*/images/*"), key=lambda path: path.name)
    cameras = sorted({image.name[1:5] for image in images})
    for image in images:
        if (boxes := yolo_boxes(image, {0, 3, 5})) is not None:
            split = "train" if cameras.index(image.name[1:5]) % 4 else "valid"
            yield f"{split}/{image.name[1:].partition('_jpg')[0]}.jpg", image, boxes


def unlabelled(images: Iterable[Path]) -> Iterator[Picture]:
    return ((f"train/{image.parent.name}-{image.name}", image, None) for image in sorted(images))


def empty(images: Iterable[Path], splits: Sequence[str] = ("valid", *["train"] * 15)) -> Iterator[Picture]:
    """Pictures with nobody in them. They go to the splits in turn."""
    for image, split in zip(sorted(images), cycle(splits)):
        yield f"{split}/{image.parents[1].name}-{image.parent.name}-{image.name}", image, []


def frames(video: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    while (frame := capture.read()[1]) is not None:
        yield frame


def clips(root: Path) -> Iterator[Picture]:
    for video in sorted(root.glob("*.mp4")):
        first, *_, last = frames(video)
        yield from ((f"train/{video.stem}-{end}.jpg", frame, None) for end, frame in enumerate((first, last)))


def camera(video: Path, tracks: Path, split: str, every: int) -> Iterator[Picture]:
    boxes = defaultdict(list)
    with tracks.open() as file:
        for row in csv.DictReader(file):
            x, y, width, height = (float(row[column]) for column in "xywh")
            boxes[int(row["frame"])].append((x, y, x + width, y + height))
    for number, frame in enumerate(frames(video)):
        if not number % every:
            limits = frame.shape[1::-1] * 2
            yield f"{split}/{number:04}.jpg", frame, [tuple(np.clip(box, 0, limits)) for box in boxes[number]]


def kiosk(video: Path) -> Iterator[Picture]:
    for number, frame in enumerate(frames(video)):
        for who, spans in KIOSK.items():
            if not number % 3 and any(first <= number <= last for first, last in spans):
                yield f"test/{who}/{number:04}.jpg", frame, None


def main(downloads: Path, data: Path, out: Path) -> None:
    def scenes(pattern: str, kinds: str) -> list[Path]:
        return [image for kind in kinds.split() for image in downloads.glob(f"{pattern}/{kind}/*.jpg")]

    def without_people(images: Iterable[Path]) -> list[Path]:
        return [image for image in images if image.name not in with_people]

    # A model looked through the face-free scenes and the halls, and listed those that may show people.
    with_people = set((HERE / "scenes_with_people.txt").read_text().split())
    halls, cameras = scenes("sun_?", "auditorium"), data / "cameras"
    in_voc = partial(voc, downloads / "voc2007", downloads / "voc_xml")
    sets = {
        "hard_hats": hard_hats(downloads / "hard_hats"),
        "sports": sports(downloads / "lsp"),
        "voc_heads": in_voc("head"),
        "voc_people": in_voc("person"),
        "voc_nobody": in_voc("nobody"),
        "humans": humans(downloads / "human_v2"),
        "weather": weather(downloads / "weather"),
        "cctv_clips": clips(downloads / "cctv_clips"),
        "cctv_people": unlabelled(downloads.glob("cctv_stills/1/*")),
        "cctv_nobody": empty(downloads.glob("cctv_stills/0/*")),
        "audiences": unlabelled(set(halls) - set(without_people(halls))),
        "empty_halls": empty(
            without_people(halls), ["test", "train", "train", "valid", "train", "train", "train"]
        ),
        "public_places": unlabelled(scenes("sun_?", "airport art_gallery computer_room ice_skating library")),
        "houses": empty(downloads.glob("houses/*.jpg")),
        "nature": empty(scenes("sun_?", "desert garden landscape mountain rainforest")),
        "grey_scenes": empty(
            scenes("scenes15/*", "Bedroom Forest Industrial Kitchen LivingRoom Suburb TallBuilding")
        ),
        "empty_scenes": empty(
            without_people(data.glob("faces/train_non_face_scenes/*.jpg")), [*["train"] * 4, "test"]
        ),
        "textures": empty(downloads.glob("dtd/*/*.jpg"), ["test"]),
        "pets_s2l1": camera(cameras / "pets_s2l1.mp4", cameras / "pets_s2l1.csv", "valid", 4),
        "pets_s1l1": camera(data / "samples/video/pets2009_s1l1.mp4", cameras / "pets_s1l1.csv", "test", 1),
        "tud_stadtmitte": camera(cameras / "tud_stadtmitte.mp4", cameras / "tud_stadtmitte.csv", "test", 1),
        "mot16_09": camera(cameras / "mot16_09.mp4", cameras / "mot16_09.csv", "test", 10),
        "kiosk": kiosk(cameras / "kiosk.mp4"),
    }
    for name, pictures in sets.items():
        write(out / name, pictures)
    as_they_are = {
        "part_A": downloads / "shanghaitech/part_A_final",
        "part_B": downloads / "shanghaitech/part_B_final",
        "beijing_brt": data / "beijing_brt",
        "mall": downloads / "mall",
    }
    for name, folder in as_they_are.items():
        (out / name).unlink(missing_ok=True)
        (out / name).symlink_to(folder.resolve())
    # int8 must cover crowds, near people and clutter alike.
    folders = (
        "part_A/train_data",
        "part_B/train_data",
        "beijing_brt/train",
        "voc_people/train",
        "cctv_clips/train",
    )
    chosen = {folder: sorted((out / folder).rglob("*.jpg")) for folder in folders}
    write(
        out / "calibration",
        (
            (f"{folder}/{image.name}", image, None)
            for folder, images in chosen.items()
            for image in spread(images, 50)
        ),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
