import json
from pathlib import Path

import numpy as np
import pytest

from edgecount.evaluation import LevelScores
from edgecount.registry import MODELS, SHIPPED
from edgecount_runtime.card import LEVELS
from edgecount_runtime.loading import model_files
from support import write_level_folders


def test_scores_of_a_case_worked_by_hand():
    scores = np.array([[0.9, 0.1, 0], [0.4, 0.6, 0], [0.7, 0.3, 0], [0.1, 0.9, 0]])
    fields = LevelScores(LEVELS, np.array([0, 0, 1, 1]), scores).fields()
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


@pytest.mark.parametrize("name", SHIPPED)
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
