"""The shipped counter, as it is deployed."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgecount
from edgecount.checkpoint import read_weights
from edgecount.data import open_data
from edgecount.registry import MODELS
from edgecount.training import trainer
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.model.card import PRECISIONS
from support import records, write_dotted_frames, write_level_folders


@pytest.fixture(scope="module")
def counter():
    return edgecount.load()


@pytest.fixture(scope="module")
def streets(data):
    return [cv2.imread(str(sample.path)) for sample in open_data(data / "shanghaitech").test[::18]]


def claimed(counter, data):
    return {s.metric: s.value for s in counter.card.scores if (s.data, s.split) == (data, "test")}


def test_it_is_the_default_and_gives_the_documented_record(cli, counter, photo):
    result = counter(photo)
    assert result.count == pytest.approx(result.density.sum(), rel=1e-5)
    assert counter.card.parameters < 1_000_000
    assert records(cli("predict", photo, "--format", "jsonl").stdout) == [
        {
            "source": "photo.jpg",
            "model": "litecount",
            "count": pytest.approx(result.count),
            "level": result.level,
        }
    ]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_blank_frames_of_any_size_and_colour_hold_nobody(engine, precision):
    counter, rng = edgecount.load(engine=engine, precision=precision), np.random.default_rng(0)
    sizes = (1, 1), (7, 900), (33, 47), (480, 640), (1080, 1920), (4000, 6000)
    for size, colour in zip(sizes * 2, [0, 255, 128, *rng.integers(0, 256, (9, 3))], strict=True):
        assert counter(np.full((*size, 3), colour, np.uint8)).count < 0.5


def test_heads_are_in_the_records_of_a_drawn_street(cli, counter, streets):
    cv2.imwrite("street.png", streets[0])
    (record,) = records(
        cli("predict", "street.png", "--heads", "--format", "jsonl", "--draw", "drawn").stdout
    )
    heads = counter(streets[0]).heads
    assert record["heads"] == [pytest.approx(head._asdict(), abs=0.11) for head in heads]
    assert len(heads) > 10
    assert all(0 <= x < 1024 and 0 <= y < 768 and size > 0 and 0 < score <= 1 for x, y, size, score in heads)


recounted = pytest.mark.xfail(strict=True, raises=AssertionError, reason="the closer look finds far more")


@pytest.mark.parametrize("number", [*range(17), pytest.param(17, marks=recounted)])
def test_a_street_keeps_its_count_when_enlarged_twice(counter, streets, number):
    large = cv2.resize(streets[number], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    assert counter(large).count == pytest.approx(counter(streets[number]).count, rel=0.1)


@pytest.mark.parametrize("first", [0, 9])
def test_a_mosaic_counts_as_its_parts_do(counter, streets, first):
    parts = streets[first : first + 9]
    mosaic = np.vstack([np.hstack(parts[row : row + 3]) for row in (0, 3, 6)])
    assert counter(mosaic).count == pytest.approx(sum(counter(part).count for part in parts), rel=0.15)


def test_eval_scores_what_the_card_says_and_shows_the_worst(cli, data, counter):
    result = cli("eval", "--data", data / "shanghaitech", "--precision", "fp32", "--out", "report")
    scores = json.loads(Path("report/eval.json").read_text())
    assert {name: scores[name] for name in ("mae", "rmse")} == pytest.approx(
        claimed(counter, "ShanghaiTech B"), rel=1e-3
    )
    assert scores["worst"][0]["source"] in result.stdout
    assert all(cv2.imread(f"report/{name}.png").std() > 10 for name in ("counts", "worst"))


def test_adapting_learns_a_new_kind_of_head(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "MIN_EPOCH_EXAMPLES", 400)
    dots = write_dotted_frames(tmp_path / "dots", 10, (96, 64))
    options = ["--init", "litecount", "--epochs", 3, "--set", "crop=64", "--learning-rate", 0.01]
    assert cli("train", "--data", dots, *options).exit_code == 0
    checkpoint = Path("runs/litecount/litecount.safetensors")
    assert (
        read_weights(checkpoint)[1].training_sets[:-1]
        == read_weights(MODELS["litecount"].checkpoint)[1].training_sets
    )
    assert cli("export", "--checkpoint", checkpoint, "--format", "onnx").exit_code == 0
    before, after = (
        json.loads(
            cli("eval", "--model", model, "--data", dots, "--split", "all", "--format", "json").stdout
        )["mae"]
        for model in ("litecount", "runs/litecount/exported")
    )
    assert after < before / 3


def test_frames_with_only_a_level_cannot_train_a_counter(cli, tmp_path):
    result = cli("train", "--data", write_level_folders(tmp_path / "door"))
    assert (result.exit_code, "choose a level --model" in result.stderr) == (1, True)
