"""What the scripts that compare training runs share."""

import subprocess
import sys
from pathlib import Path

from edgecount.checkpoint import read_weights
from edgecount_runtime.model.card import Card


def trained(model: str, out: Path, *options: object) -> Card:
    """The card of a run, which is made or resumed."""
    command = [sys.executable, "-m", "edgecount", "train", "--model", model, "--out", out, *options]
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    card = read_weights(out / f"{model}.safetensors")[1]
    assert card
    return card


def on_test(card: Card, metric: str) -> float:
    return next(score.value for score in card.scores if (score.split, score.metric) == ("test", metric))
