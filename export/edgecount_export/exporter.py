"""Export: every file is made in a scratch folder, and leaves it only once it is verified."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import onnx
from torch import nn

from edgecount_export import graph, mnn_format, onnx_format, verify
from edgecount_export.errors import ValueMismatchError
from edgecount_export.frames import Calibration, generated_frames
from edgecount_export.tasks import Check
from edgecount_runtime.engines import ENGINE_OF_FORMAT, FORMATS, Outputs
from edgecount_runtime.errors import EdgecountError, ModelError, describe
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import PRECISIONS, Card, Precision
from edgecount_runtime.model.file import open_model_file, seal
from edgecount_runtime.predictor import Predictor

_WRITERS = {"onnx": onnx_format.write, "mnn": mnn_format.write}


class Exported(NamedTuple):
    path: Path
    size: int
    check: Check
    error: float
    latency_ms: float
    timed_size: tuple[int, int]


class Failed(NamedTuple):
    path: Path
    reason: str


def export(
    network: nn.Module,
    card: Card,
    out: Path,
    formats: Sequence[str] = FORMATS,
    calibration: Calibration | None = None,
) -> Iterator[Exported | Failed]:
    """Write fp32 files, and int8 ones if there are frames to calibrate with. One failure stops no other."""
    try:
        tuned = graph.tune(graph.trace(network, card))
    except Exception as error:  # tracing raises whatever the network does
        raise EdgecountError(f"{card.name} cannot be exported to ONNX: {describe(error)}") from error
    generated = generated_frames(card)
    jobs: list[tuple[Precision, Sequence[Frame] | None, Sequence[Frame]]] = [
        ("fp32", None, generated + (calibration.held_out if calibration else []))
    ]
    if calibration:
        jobs.append(("int8", calibration.frames, calibration.held_out))
    broken: set[str] = set()
    for precision, calibrating, checking in jobs:
        wanted = verify.reference(network, card, checking)
        file_card = msgspec.structs.replace(card, precision=precision)
        for name in dict.fromkeys(formats):
            path = out / file_name(card.name, precision, name)
            if name in broken:
                continue
            try:
                yield _make(path, tuned, file_card, calibrating, checking, wanted)
            except Exception as error:  # converters and engines raise anything
                broken.add(name)
                yield Failed(path, describe(error))


def remove_outdated(card: Card, out: Path) -> Iterator[Path]:
    """Delete this model's earlier exports of other weights, which `auto` could otherwise load."""
    for path in (out / file_name(card.name, precision, name) for precision in PRECISIONS for name in FORMATS):
        with suppress(ModelError):  # absent, or not a file of ours
            if not open_model_file(path).card.same_model(card):
                path.unlink()
                yield path


def export_stock(network: nn.Module, card: Card, out: Path) -> dict[str, Path]:
    """Plain fp32 exports by engine, with no card and no tuning: the benchmark's point of comparison."""
    plain = graph.trace(network, card)
    files = {"onnxruntime": out / f"{card.name}.stock.onnx"}
    write_file(files["onnxruntime"], graph.for_any_size(plain, card).SerializeToString())
    with tempfile.TemporaryDirectory() as scratch, suppress(EdgecountError):  # bench reports what is missing
        mnn_format.convert(plain, ["--bizCode", "stock"], draft := Path(scratch, "stock.mnn"))
        write_file(path := out / f"{card.name}.stock.mnn", draft.read_bytes())
        files["mnn"] = path
    return files


def file_name(model: str, precision: Precision, file_format: str) -> str:
    return f"{model}.{file_format}" if precision == "fp32" else f"{model}.{precision}.{file_format}"


def _make(
    path: Path,
    tuned: onnx.ModelProto,
    card: Card,
    calibrating: Sequence[Frame] | None,
    checking: Sequence[Frame],
    wanted: Sequence[Outputs],
) -> Exported:
    ENGINE_OF_FORMAT[path.suffix[1:]].load()  # says most clearly why a format cannot be made
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, f"draft{path.suffix}")
        _WRITERS[path.suffix[1:]](tuned, card, calibrating, draft)
        draft.write_bytes(content := seal(draft.read_bytes()))
        session = Predictor(open_model_file(draft), threads=1).session
        try:
            check, error = verify.compare(session, checking, wanted, verify.checks_for(card))
        except ValueMismatchError:
            # MNN's large Winograd tiles alone use up about a third of the fp32 limit.
            if card.careful or card.precision != "fp32" or path.suffix != ".mnn":
                raise
            return _make(
                path, tuned, msgspec.structs.replace(card, careful=True), calibrating, checking, wanted
            )
    height, width, _ = checking[0].shape
    latency_ms = verify.latency_ms(session, checking[0])
    write_file(path, content)
    return Exported(path, len(content), check, error, latency_ms, (width, height))
