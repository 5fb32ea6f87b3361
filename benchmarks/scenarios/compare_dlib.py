"""hog-svm beside dlib's HOG detector, from file to boxes on one thread. It needs `pip install dlib-bin`."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
import cv2
import dlib  # type: ignore[import-not-found]
import numpy as np

import edgecount
from edgecount.data import open_data
from edgecount.evaluation.curve import Curve
from edgecount_bench.report.markdown import Cells
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.inference.boxes import Boxes
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import DetectionResult
from scenarios.reporting import report


def with_ours(model: Predictor, path: Path) -> Boxes:
    result = model(path)
    assert isinstance(result, DetectionResult)
    return result.as_array()


def with_dlib(detector: Any, path: Path) -> Boxes:
    """Upsampled twice, since its window is 80 pixels; in grey, its fastest."""
    found, scores, _ = detector.run(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 2, -1)
    corners = [(box.left(), box.top(), box.right() + 1, box.bottom() + 1) for box in found]
    return np.column_stack([np.reshape(corners, (-1, 4)), scores]).astype(np.float32)


@click.command(help=__doc__)
@click.argument("faces", type=click.Path(exists=True, path_type=Path))
def main(faces: Path) -> None:
    cv2.setNumThreads(1)
    detectors = {"dlib": partial(with_dlib, dlib.get_frontal_face_detector())}
    for engine in ENGINES:
        model = edgecount.load("hog-svm", engine=engine, threads=1, threshold=-math.inf)
        detectors[f"hog-svm on {engine}"] = partial(with_ours, model)
    curves, seconds = {name: Curve() for name in detectors}, dict.fromkeys(detectors, 0.0)
    # They take turns on each image, so that a busy moment costs them alike.
    for sample in open_data(faces).test:
        for name, detect in detectors.items():
            started = time.perf_counter()
            found = detect(sample.path)
            seconds[name] += time.perf_counter() - started
            curves[name].add(found, sample.boxes)
    rows: list[Cells] = [
        {
            "Detector": name,
            "AP": curve.average_precision(),
            "Seconds": seconds[name],
            "Times as fast as dlib": seconds["dlib"] / seconds[name],
        }
        for name, curve in curves.items()
    ]
    click.echo(report("hog-svm beside dlib", rows), nl=False)


if __name__ == "__main__":
    main()
