"""The shipped detector as it is deployed, and training another."""

import csv
import io
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch

import edgecount
from edgecount.checkpoint import read_weights
from edgecount.data import open_data
from edgecount.evaluation.curve import Curve
from edgecount.training import report
from edgecount.training.hog_svm import mining
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.inference.boxes import iou
from edgecount_runtime.media.synthetic import generated_frame
from support import records, write_tree

TRAIN = ["train", "--model", "hog-svm", "--set", "random_negatives=150", "--set", "views=2"]


@pytest.fixture(scope="module")
def detector():
    return edgecount.load("hog-svm")


@pytest.fixture(scope="module")
def face(data):
    return cv2.imread(str(open_data(data / "faces").crops[7]))


def with_face(face, side, left, top, size=(300, 400)):
    """A grey frame, which may cut the face off."""
    place = np.array([[side / 36, 0, left], [0, side / 36, top]])
    return cv2.warpAffine(face, place, size[::-1], flags=cv2.INTER_CUBIC, borderValue=(128, 128, 128))


def test_it_reaches_its_targets_on_cmu_mit_as_its_card_says(cli, data, detector):
    result = cli(
        "eval", "--model", "hog-svm", "--data", data / "faces", "--format", "json", "--out", "report"
    )
    scores = json.loads(result.stdout)
    assert scores["precision"] == "fp32"
    scores |= scores["at_threshold"]
    assert (scores["frames"], scores["objects"]) == (130, 511)
    assert scores["ap"] >= 0.93
    assert scores["precision"] >= 0.95
    assert scores["recall"] >= 0.8
    claimed = {score.metric: score.value for score in detector.card.scores if score.split == "test"}
    assert {name: scores[name] for name in claimed} == pytest.approx(claimed, abs=0.005)
    assert cv2.imread("report/precision_recall.png").std() > 10


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("side", "left", "top", "size"),
    [
        (32, 100, 50, (300, 400)),
        (60, 0, 0, (300, 400)),
        (80, 326, 226, (300, 400)),
        (36, 0, 0, (36, 36)),
        (700, 0, 0, (700, 700)),
        (50, 2900, 5, (60, 3000)),
    ],
)
def test_a_face_is_found_at_any_size_and_at_the_border(face, engine, side, left, top, size):
    (box,) = edgecount.load("hog-svm", engine=engine)(with_face(face, side, left, top, size)).boxes
    assert iou(np.array(box), np.array([[left, top, left + side, top + side]]))[0] > 0.6
    assert 0 <= box.x1 < box.x2 <= size[1]
    assert 0 <= box.y1 < box.y2 <= size[0]


def test_more_faces_than_the_graph_gives_at_once_are_all_found(detector, face):
    assert detector(np.tile(with_face(face, 36, 2, 2, (40, 40)), (12, 15, 1))).count == 180


@pytest.mark.parametrize("engine", ENGINES)
def test_nothing_is_found_in_blank_frames_or_in_one_below_the_window(face, engine):
    detector = edgecount.load("hog-svm", engine=engine)
    blanks = [
        np.full((*size, 3), value, np.uint8)
        for size in [(1, 1), (36, 36), (480, 640)]
        for value in (0, 99, 255)
    ]
    assert not any(detector(frame).boxes for frame in [*blanks, face[:35], face[:, :35]])


def test_records_options_and_drawing(cli, face):
    cv2.imwrite("two.png", np.hstack([with_face(face, 90, 50, 60), with_face(face, 20, 50, 60)]))

    def found(*options):
        return records(cli("predict", "two.png", "--model", "hog-svm", "--format", "jsonl", *options).stdout)[
            0
        ]

    record = found("--draw", "out")
    (box,) = record["boxes"]
    assert (list(record), list(box)) == (
        ["source", "model", "count", "boxes", "drawing"],
        ["x1", "y1", "x2", "y2", "score"],
    )
    assert cv2.imread(record["drawing"])[100, round(box["x1"])].tolist() == [60, 255, 60]
    assert found("--threshold", box["score"] + 0.01)["boxes"] == []
    assert [found("--min-size", side)["count"] for side in (18, 200)] == [2, 0]
    (row,) = csv.DictReader(
        io.StringIO(cli("predict", "two.png", "--model", "hog-svm", "--format", "csv").stdout)
    )
    assert list(map(float, row["boxes"].split())) == pytest.approx(list(box.values()), abs=0.51)
    assert cli("predict", "two.png", "--model", "hog-svm").stdout.split() == [
        "count",
        "source",
        "1",
        "two.png",
    ]
    assert "is not a detector" in cli("predict", "two.png", "--threshold", 1).stderr


def test_average_precision_follows_the_protocol():
    truth = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]], np.float32)
    hit, again, too_far, near_enough = [0, 0, 10, 10], [1, 0, 11, 10], [26, 0, 36, 10], [25, 0, 35, 10]
    curve = Curve()
    curve.add(np.array([[*again, 3], [*hit, 4], [*too_far, 2], [*near_enough, 1]], np.float32), truth)
    curve.add(np.array([[*hit, 5]], np.float32), truth[:0])
    assert curve.average_precision() == pytest.approx((1 / 2 + 2 / 5) / 3)
    assert curve.at(4) == {"precision": 0.5, "recall": pytest.approx(1 / 3)}
    assert Curve().average_precision() == 0


@pytest.mark.parametrize(
    ("false_positives", "finished"),
    [([], False), ([900, 300], False), ([900, 19], True), ([900, 900], True), ([900, 300, 100], True)],
)
def test_mining_stops_by_the_three_rules(false_positives, finished):
    assert mining.is_finished([{"train_false_positives": count} for count in false_positives], 3) == finished


def ring(frame, x, y, side):
    cv2.circle(frame, (x, y), side * 2 // 5, (240, 240, 240), cv2.FILLED, cv2.LINE_AA)
    cv2.circle(frame, (x, y), side // 5, (20, 20, 20), cv2.FILLED, cv2.LINE_AA)
    return frame


@pytest.fixture
def rings():
    """Another object than faces, with plain discs as its look-alikes."""
    root = write_tree(Path("rings"), {"test/boxes.csv": "image,x,y,w,h\n0.png,70,40,60,60\n1.png,,,,"})
    for name in "positives", "negatives":
        (root / name).mkdir()
    for seed in range(40):
        side = 30 + seed
        cv2.imwrite(
            f"rings/positives/{seed}.png", ring(generated_frame(seed, side, side), side // 2, side // 2, side)
        )
    for seed in range(6):
        scene = cv2.circle(
            generated_frame(seed, 160, 120), (60, 60), 14 + 4 * seed, (240, 240, 240), cv2.FILLED
        )
        cv2.imwrite(f"rings/negatives/{seed}.png", scene)
    cv2.imwrite("rings/test/0.png", ring(generated_frame(50, 200, 150), 100, 70, 60))
    cv2.imwrite("rings/test/1.png", generated_frame(51, 200, 150))
    return root


def test_another_object_is_learnt_from_its_crops_and_a_stopped_run_resumes(cli, rings, monkeypatch):
    monkeypatch.setattr(mining, "FEW_FALSE_POSITIVES", 0)
    options = *TRAIN, "--data", rings, "--epochs", 2, "--set", "per_image=2", "--set", "vectors=32"
    assert cli(*options, "--out", "whole").exit_code == 0
    with Path("whole/metrics.csv").open() as file:
        first, second = (int(row["train_negatives"]) for row in csv.DictReader(file))
    assert first == 150 < second <= 150 + 2 * 2 * 5
    assert cv2.imread("whole/hardest-1.png").std() > 10

    with monkeypatch.context() as stopped:
        stopped.setattr(report, "log_epoch", Mock(side_effect=KeyboardInterrupt))
        assert cli(*options, "--out", "again").exit_code == 1
    assert "resuming after stage 1" in cli(*options, "--out", "again").stderr
    torch.testing.assert_close(
        *(read_weights(Path(out, "hog-svm.safetensors"))[0] for out in ("whole", "again"))
    )

    assert cli("export", "--checkpoint", "whole/hog-svm.safetensors").exit_code == 0
    scores = json.loads(cli("eval", "--model", "whole/exported", "--data", rings, "--format", "json").stdout)
    assert (scores["objects"], scores["ap"], scores["at_threshold"]["recall"]) == (1, 1, 1)


def test_real_scenes_choose_the_threshold(cli, rings):
    shutil.move(rings / "test", rings / "Val")
    result = cli(*TRAIN, "--data", rings, "--epochs", 1, "--set", "vectors=32")
    assert "from 40 crops and 6 scenes" in result.stderr
    scores = read_weights(Path(result.stdout.strip()))[1].scores
    assert {(score.data, score.frames, score.value) for score in scores} == {("real scenes", 2, 1)}


def test_the_write_ups_linear_detector_trains_and_exports(cli, rings):
    settings = [f"--set={setting}" for setting in ("kernel=linear", "cells=4", "bins=9", "slopes=no")]
    assert cli(*TRAIN, "--data", rings, "--epochs", 1, *settings).exit_code == 0
    assert cli("export", "--checkpoint", "runs/hog-svm/hog-svm.safetensors").exit_code == 0
    best = edgecount.load("runs/hog-svm/exported", engine="mnn", threshold=-1)(rings / "test/0.png").boxes[0]
    assert iou(np.array(best), np.array([[70, 40, 130, 100]]))[0] > 0.5


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([*TRAIN, "--data", "rings", "--init", "hog-svm"], 2, "takes no --init"),
        ([*TRAIN, "--data", "rings", "--set", "kernel=poly"], 1, "a setting of hog-svm is wrong"),
        ([*TRAIN, "--data", "rings/test"], 1, "crops in positives/"),
        (["train", "--data", "rings"], 1, "has no training frames"),
        (["export", "--model", "hog-svm", "--calibrate", "rings"], 1, "have no int8 form"),
        (["eval", "--model", "hog-svm", "--data", "points"], 1, "is not labelled with boxes"),
        (["predict", "x.png", "--model", "hog-svm", "--threshold", "nan"], 2, "must be a number"),
    ],
)
def test_what_cannot_work_is_refused(cli, rings, arguments, status, words):
    write_tree(
        shutil.copytree(rings / "test", Path("points")), {"boxes.csv": "image,x,y\n0.png,9,9\n1.png,,"}
    )
    result = cli(*arguments)
    assert (result.exit_code, words in result.stderr) == (status, True), result.stderr


def test_test_scenes_with_two_classes_are_not_guessed_at(rings):
    write_tree(rings, {"test/boxes.csv": "image,class,x,y,w,h\n0.png,ring,70,40,60,60\n1.png,person,5,5,9,9"})
    with pytest.raises(edgecount.InputError, match="keep only the one to detect"):
        open_data(rings)
