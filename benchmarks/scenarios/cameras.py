"""How right a counter is on cameras that it never trained on, and on the published sets."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator

import edgecount
from edgecount.data import open_data
from edgecount.data.samples import Sample
from edgecount.evaluation import evaluate
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import IMAGE_SUFFIXES, Frame, read_image
from edgecount_runtime.media.sources import list_files, spread
from edgecount_runtime.predictor import Predictor
from scenarios.reporting import report

Row = dict[str, str | float | None]

LABELLED = {
    "mall": "Mall",
    "pets_s1l1": "PETS2009 S1L1",
    "pets_s2l1": "PETS2009 S2L1 (guided settings)",
    "tud_stadtmitte": "TUD-Stadtmitte",
    "weather": "CCTV in bad weather (guided settings)",
    "hard_hats": "Hard Hat Workers",
    "part_B": "ShanghaiTech B",
    "part_A": "ShanghaiTech A",
    "beijing_brt": "Beijing BRT",
}
EMPTY = {"empty_halls": "Halls full of seats", "empty_scenes": "Other scenes", "textures": "DTD textures"}


def padded(frame: Frame, rng: Generator) -> Frame:
    rows, columns = np.subtract((1080, 1920), frame.shape[:2]) // 2
    return np.pad(frame, ((rows, rows), (columns, columns), (0, 0)))


def mosaic(frame: Frame, rng: Generator) -> Frame:
    return np.tile(frame, (3, 3, 1))


def substream(frame: Frame, rng: Generator) -> Frame:
    scale = 352 / frame.shape[1]
    return cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def infrared(frame: Frame, rng: Generator) -> Frame:
    """The red channel, blurred, half as bright in the corners, and noisy."""
    down, across = (np.linspace(-1, 1, side) ** 2 for side in frame.shape[:2])
    lit = cv2.GaussianBlur(frame[..., 2], (0, 0), 0.8) * (1 - (down[:, None] + across) / 4)
    return _grey(lit + rng.normal(0, 5, lit.shape))


def dim(frame: Frame, rng: Generator) -> Frame:
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) / 2
    return _grey(grey + rng.normal(0, 14, grey.shape))


CHANGES: dict[str, tuple[Callable[[Frame, Generator], Frame], int]] = {
    "Padded to 1920×1080": (padded, 1),
    "As a 3×3 mosaic": (mosaic, 9),
    "352 wide": (substream, 1),
    "As infrared": (infrared, 1),
    "Grey, dim and noisy": (dim, 1),
}
"""Each with the copies of the frame that it shows."""


def share_kept(model: Predictor, frames: Sequence[Frame], change: str) -> float:
    """The count of the changed frames, as a share of the plain ones'."""
    (alter, copies), rng = CHANGES[change], np.random.default_rng(0)
    plain = sum(_count(model, frame) for frame in frames)
    return sum(_count(model, alter(frame, rng)) for frame in frames) / copies / plain


def _grey(values: Frame) -> Frame:
    return cv2.cvtColor(values.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def _count(model: Predictor, image: Path | Frame) -> float:
    return float(model(image).fields()["count"])


def _counts(model: Predictor, folder: Path) -> Frame:
    return np.array([_count(model, path) for path in list_files(folder, IMAGE_SUFFIXES)])


def _kept_out(folder: Path) -> list[Sample]:
    data = open_data(folder)
    return data.test or data.validation


def _labelled(model: Predictor, sets: Path) -> Iterator[Row]:
    for folder, title in LABELLED.items():
        scores = evaluate(model, _kept_out(sets / folder))[0].fields()
        yield {
            "set": title,
            "frames": str(scores["frames"]),
            "true": scores["mean_true"],
            "counted": scores["mean_count"],
            "MAE": scores["mae"],
            "error %": 100 * scores["relative_error"],
            "GAME(2)": scores["game"]["2"],
            "head F1": scores.get("head_f1"),
        }


def _empty(model: Predictor, sets: Path) -> Iterator[Row]:
    for folder, title in EMPTY.items():
        counts = _counts(model, sets / folder / "test")
        yield {
            "nobody in": title,
            "frames": str(len(counts)),
            "mean count": counts.mean(),
            "highest": counts.max(),
            "% that count 2 or more": 100 * np.mean(counts >= 2),
        }


def _kiosk(model: Predictor, sets: Path) -> Iterator[Row]:
    for folder in sorted((sets / "kiosk/test").iterdir()):
        counts = np.rint(_counts(model, folder))
        right = 100 * np.mean(counts == (folder.name != "nobody"))
        yield {"kiosk (guided settings)": folder.name, "frames": str(len(counts)), "% counted right": right}


def _changed(model: Predictor, sets: Path) -> Iterator[Row]:
    frames = [read_image(sample.path).frame for sample in spread(_kept_out(sets / "mall"), 30)]
    for change in CHANGES:
        yield {"30 frames of Mall": change, "% of the plain count": 100 * share_kept(model, frames, change)}


@click.command()
@click.argument("sets", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "name", default="litecount")
@click.option("--precision", default="auto")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(sets: Path, name: str, precision: str, out: Path) -> None:
    """SETS is what recipes/litecount/prepare.py wrote."""
    model = edgecount.load(name, precision=precision)
    card = model.card
    page = report(
        f"{card.name} on frames that it never trained on",
        *(list(rows(model, sets)) for rows in (_labelled, _empty, _kiosk, _changed)),
        facts=[
            f"Weights {card.weights_id}, on {model.engine} in {card.precision}.",
            "Counts are means for a frame. The error is the sum of the frames' absolute errors over the sum "
            "of their true counts.",
        ],
    )
    write_file(out, page.encode())
    click.echo(page)


if __name__ == "__main__":
    main()
