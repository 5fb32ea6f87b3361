import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from edgecount.data import open_data
from edgecount.data.samples import Sample
from edgecount.evaluation import evaluate
from edgecount.evaluation.places import matched_heads
from edgecount.registry import MODELS, SHIPPED
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.heads import HEADS
from edgecount_runtime.loading import model_files
from edgecount_runtime.media.images import read_image
from edgecount_runtime.results import RESULT_OF_TASK, Head
from support import run, tool, write_level_folders, write_tree


def stand_in(card, **answers):
    model = Mock(card=card, threads=1, spare_cpus=(), **answers)
    model.turn = lambda: nullcontext(model)
    return model


def scored(card, outputs, labels):
    """The fields for a model that gives these outputs in turn."""
    results = iter(
        RESULT_OF_TASK[card.task].from_outputs({OUTPUT: np.float32(output)}, card) for output in outputs
    )
    model = stand_in(card, side_effect=results)
    for at in range(len(labels)):
        cv2.imwrite(f"{at}.jpg", np.zeros((40, 80, 3), np.uint8))
    return evaluate(model, [Sample(Path(f"{at}.jpg"), label) for at, label in enumerate(labels)])[0].fields()


def test_counts_of_a_case_worked_by_hand():
    fields = scored(
        MODELS["litecount"].card, [[[3]], [[6, 10]], [[0]]], [np.zeros((n, 2)) for n in (0, 20, 0)]
    )
    assert (fields["mae"], fields["rmse"]) == pytest.approx((7 / 3, (25 / 3) ** 0.5))
    assert fields["worst"][0] == {"source": "1.jpg", "true": 20, "count": 16}


def test_errors_that_cancel_in_the_count_show_by_region():
    fields = scored(MODELS["litecount"].card, [[[2, 0], [0, 0]]], [np.float32([[10, 10], [70, 30]])])
    assert (fields["mae"], fields["game"]["1"]) == (0, 2)


@pytest.mark.parametrize(
    ("found", "sizes", "right"),
    [
        ([(15, 5), (5, 5)], [10, 10], 2),  # the first could take either box
        ([(5, 5), (6, 6)], [10, 10], 1),
        ([(5, 25), (50, 5)], [10, 10], 1),
        ([(5, 25)], [np.nan, np.nan], 0),  # on a body's legs
        ([], [10, 10], 0),
    ],
)
def test_each_labelled_box_takes_one_head(found, sizes, right):
    boxes = np.float32([[0, 0, 20, 30], [10, 0, 30, 30]])
    sample = Sample(Path(), np.zeros((2, 2)), boxes, sizes=np.float32(sizes))
    assert matched_heads([Head(x, y, 8, 1) for x, y in found], sample) == right


@pytest.mark.parametrize(
    ("squeeze", "row"), [("40:40,setsar=2", "25,8,35,16"), ("80:20,setsar=1/2", "50,4,70,8")]
)
def test_labels_on_a_squeezed_still_are_stretched_with_it(squeeze, row):
    door = write_tree(Path("door"), {"labels.csv": f"image,class,x1,y1,x2,y2\n0.png,head,{row}"})
    cv2.imwrite("whole.png", cv2.circle(np.zeros((40, 80, 3), np.uint8), (60, 12), 4, (255, 255, 255), -1))
    run(tool("ffmpeg"), "-i", "whole.png", "-vf", f"scale={squeeze}", door / "0.png", check=True)
    (sample,) = open_data(door).train
    assert (sample.points.tolist(), sample.corners.tolist()) == ([[60, 12]], [[50, 8, 70, 16]])
    assert sample.sizes[0] == pytest.approx(160**0.5)
    assert read_image(sample.path).frame[12, 60].min() > 200

    card, density = MODELS["litecount"].card, np.float32([[0, 1], [0, 0]])
    result = RESULT_OF_TASK["density"].from_outputs(
        {OUTPUT: density, HEADS: np.float32([[60, 12, 8, 1]])}, card
    )
    fields = evaluate(stand_in(card, return_value=result), [sample])[0].fields()
    assert (fields["game"]["1"], fields["head_f1"]) == (0, 1)


def test_a_labelled_point_must_lie_on_the_head():
    sample = Sample(Path(), np.float32([[10, 10], [40, 10]]))
    assert matched_heads([Head(13, 10, 8, 1), Head(45, 10, 8, 1)], sample) == 1


def test_a_counter_is_scored_by_its_level_where_frames_have_no_count():
    assert scored(MODELS["litecount"].card, [[[3]], [[12]], [[12]], [[40]]], [0, 1, 2, 2])["accuracy"] == 0.75


def test_scores_of_a_case_worked_by_hand():
    fields = scored(
        MODELS["mcnet"].card, [[0.9, 0.1, 0], [0.4, 0.6, 0], [0.7, 0.3, 0], [0.1, 0.9, 0]], [0, 0, 1, 1]
    )
    assert fields["accuracy"] == 0.5
    assert fields["confusion"] == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert fields["average_precision"] == {
        "low": pytest.approx(5 / 6),
        "medium": pytest.approx(5 / 6),
        "high": None,
    }


def test_an_unreadable_frame_is_reported_and_the_rest_scored(cli, tmp_path):
    (write_level_folders(tmp_path / "door", 2) / "low/bad.jpg").touch()
    result = cli("eval", "--data", "door", "--out", "report")
    assert result.exit_code == 1
    assert "on 6 frames" in result.stdout
    assert "bad.jpg: is empty" in result.stderr
    assert json.loads(Path("report/eval.json").read_text())["failed"] == 1
    assert Path("report/precision_recall.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", [name for name in SHIPPED if MODELS[name].card.task == "level"])
def test_shipped_files_score_what_their_card_says(cli, data, name):
    for file in model_files(MODELS[name].folder):
        (claimed,) = (score.value for score in file.card.scores if score.split == "test")
        result = cli("eval", "--model", file.path, "--data", data / "beijing_brt", "--format", "json")
        accuracy = json.loads(result.stdout)["accuracy"]
        assert (
            accuracy == pytest.approx(claimed, abs=0.002)
            if file.card.precision == "fp32"
            else accuracy >= claimed - 0.01
        )
