"""Lay out a wider set for the face detector. A CNN, YuNet, finds the faces in the photographs.

Usage: python recipes/hog-svm/prepare.py DOWNLOADS EDGECOUNT_DATA OUT. docs/data.md lists the downloads.
"""

import csv
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecount_runtime.inference.pyramid import Levels
from edgecount_runtime.media.sources import spread

SURE, POSSIBLE = 0.8, 0.4
"""YuNet's scores."""
FRAMING = 1.29, 0.02
"""On the Caltech crops: the side in heights of YuNet's box, and how far below its centre theirs is."""
SMALLEST_FACE, CROP_SIDE = 32, 48
MOST_TILT = np.radians(35)
VALIDATE_EVERY = 3
CALTECH_CROPS, SCENES_WITH_PEOPLE, SCENES_WITH_NOBODY = 4000, 500, 300


class Face(NamedTuple):
    square: np.ndarray
    is_wanted: bool
    """Sure, large enough, and with both eyes in view."""


def faces_in(frame: np.ndarray, yunet: cv2.FaceDetectorYN) -> Iterator[Face]:
    yunet.setInputSize(frame.shape[1::-1])
    found = yunet.detect(frame)[1]
    for row in () if found is None else found:
        corner, size, left_eye, right_eye, nose = row[:10].reshape(5, 2)
        side, eyes = FRAMING[0] * size[1], right_eye - left_eye
        centre = corner + size / 2 + (0, FRAMING[1] * side)
        square = np.concatenate([centre - side / 2, centre + side / 2])
        is_frontal = eyes[0] > 0.27 * size[1] and -0.05 < (nose - left_eye) @ eyes / (eyes @ eyes) < 1.05
        is_inside = (centre > 0.4 * side).all() and (centre + 0.4 * side < frame.shape[1::-1]).all()
        is_upright = abs(np.arctan2(eyes[1], eyes[0])) < MOST_TILT
        is_clear = row[14] >= SURE and side >= SMALLEST_FACE
        yield Face(square, bool(is_clear and is_frontal and is_inside and is_upright))


def without(frame: np.ndarray, faces: list[Face]) -> np.ndarray:
    """The grey frame with these faces blurred away."""
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    for square, _ in faces:
        left, top, right, bottom = square.clip(0).astype(int)
        if (place := grey[top:bottom, left:right]).size:
            place[:] = cv2.resize(cv2.resize(place, (2, 2), interpolation=cv2.INTER_AREA), place.shape[::-1])
    return grey


def save(path: Path, grey: np.ndarray) -> None:
    cv2.imwrite(str(path), grey, [cv2.IMWRITE_JPEG_QUALITY, 97])


def main(downloads: Path, data: Path, out: Path) -> None:
    for name in "positives", "negatives", "val":
        (out / name).mkdir(parents=True, exist_ok=True)
    shutil.copytree(data / "faces/test_scenes", out / "test", dirs_exist_ok=True)
    shutil.copytree(data / "faces/train_non_face_scenes", out / "negatives", dirs_exist_ok=True)
    for crop in spread(sorted(data.glob("faces/caltech_faces/**/*.jpg")), CALTECH_CROPS):
        shutil.copyfile(crop, out / "positives" / crop.name)

    yunet = cv2.FaceDetectorYN.create(str(downloads / "yunet/yunet_n_640_640.onnx"), "", (640, 640), POSSIBLE)
    voc = sorted(downloads.glob("voc2007/*/images/*.jpg"))
    people = [p for p in voc if "<name>person<" in (downloads / f"voc_xml/{p.stem}.xml").read_text()]
    nobody = spread(sorted(set(voc) - set(people)), SCENES_WITH_NOBODY)
    validation = set(people[::VALIDATE_EVERY] + nobody[::VALIDATE_EVERY])
    scenes = {*spread(sorted(set(people) - validation), SCENES_WITH_PEOPLE), *nobody}
    rows: list[tuple[object, ...]] = [("image", "x1", "y1", "x2", "y2")]
    for photo in people + nobody + sorted(downloads.glob("hard_hats/train/images/*")):
        frame = np.asarray(cv2.imread(str(photo)))
        faces = list(faces_in(frame, yunet))
        wanted = [face.square for face in faces if face.is_wanted]
        if photo in validation:
            # Finding the other faces is neither asked for nor wrong.
            save(out / "val" / photo.name, without(frame, [face for face in faces if not face.is_wanted]))
            rows += [(photo.name, *square.round()) for square in wanted] or [(photo.name, "", "", "", "")]
            continue
        if photo in scenes:
            save(out / "negatives" / f"voc-{photo.name}", without(frame, faces))
        levels = Levels(without(frame, []))
        for number, square in enumerate(wanted):
            save(out / "positives" / f"{photo.stem}-{number}.jpg", levels.window(square, CROP_SIDE))
    with (out / "val/labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
