"""Export: every file is made in a scratch folder, and leaves it only once it is verified."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import onnx
from torch import nn

from edgecount_export import graph, onnx_graph, verify
from edgecount_export.crowds import shows_people, synthesise_crowds
from edgecount_export.errors import NobodyCheckedError, ValueMismatchError
from edgecount_export.formats import WRITERS
from edgecount_export.frames import Calibration, generated_frames
from edgecount_export.tasks import Check
from edgecount_runtime.engines import ENGINE_OF_FORMAT, ENGINES, FORMATS, Outputs, Session
from edgecount_runtime.errors import EdgecountError, ModelError, describe
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import PRECISIONS, Card, Precision
from edgecount_runtime.model.file import envelope, open_model_file, seal
from edgecount_runtime.predictor import Predictor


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


class _Trial(NamedTuple):
    """Frames that a file is checked on together, and PyTorch's outputs for them."""

    frames: Sequence[Frame]
    wanted: Sequence[Outputs]


class _Job(NamedTuple):
    """The files of one precision."""

    card: Card
    calibration: Sequence[Frame] | None
    trials: list[_Trial]


def export(
    network: nn.Module,
    card: Card,
    out: Path,
    formats: Sequence[str] = FORMATS,
    calibration: Calibration | None = None,
) -> Iterator[Exported | Failed]:
    """Write a network's files, each only if it agrees with PyTorch. One failure stops no other.

    Args:
        network: It takes `graph.network_input`, and gives the outputs that the card's input rule names.
        card: Stored in each file.
        out: The folder for the files.
        formats: The files' suffixes.
        calibration: From `frames.read_calibration`. With it, int8 files follow the fp32 ones.

    Yields:
        Each file as it is written, or why it was not.

    Example:
        >>> files = list(export(network, card, Path("exported"), ["onnx"]))
    """
    try:
        tuned = onnx_graph.tune(graph.trace(network, card))
    except Exception as error:  # tracing raises whatever the network does
        raise EdgecountError(f"{card.name} cannot be exported to ONNX: {describe(error)}") from error
    broken: set[str] = set()
    for job in _jobs(network, card, calibration):
        for name in dict.fromkeys(formats):
            path = out / file_name(card.name, job.card.precision, name)
            if name in broken:
                continue
            try:
                yield _make(path, tuned, job)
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
    files = {}
    for name, engine in ENGINES.items():
        path = out / f"{card.name}.stock.{engine.format}"
        with tempfile.TemporaryDirectory() as scratch, suppress(EdgecountError):  # bench says what is missing
            WRITERS[engine.format].write_stock(plain, card, draft := Path(scratch, f"draft{path.suffix}"))
            write_file(path, draft.read_bytes())
            files[name] = path
    return files


def file_name(model: str, precision: Precision, file_format: str) -> str:
    return f"{model}.{file_format}" if precision == "fp32" else f"{model}.{precision}.{file_format}"


def _jobs(network: nn.Module, card: Card, calibration: Calibration | None) -> Iterator[_Job]:
    def trial(frames: Sequence[Frame]) -> _Trial:
        return _Trial(frames, verify.reference(network, card, frames))

    generated, real = trial(generated_frames(card)), trial(calibration.held_out if calibration else [])
    both = _Trial([*generated.frames, *real.frames], [*generated.wanted, *real.wanted])
    yield _Job(msgspec.structs.replace(card, precision="fp32"), None, [both])
    if calibration:
        crowds = synthesise_crowds(network, card)
        frames = calibration.frames + crowds.frames
        # Checked apart, so that the errors on sparse frames are not lost among the crowds' counts.
        yield _Job(msgspec.structs.replace(card, precision="int8"), frames, [real, trial(crowds.held_out)])


def _make(path: Path, tuned: onnx.ModelProto, job: _Job) -> Exported:
    card, engine = job.card, ENGINE_OF_FORMAT[path.suffix[1:]]
    if job.calibration and not any(shows_people(card, trial.wanted) for trial in job.trials):
        raise NobodyCheckedError("the model finds nobody to check it on; calibrate on frames with people")
    engine.load()  # says most clearly why a format cannot be made
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, f"draft{path.suffix}")
        WRITERS[engine.format].write(tuned, card, job.calibration, draft)
        content = draft.read_bytes()
        try:
            session, check, error = _verify(content, draft, job)
        except ValueMismatchError:
            # The fastest convolutions alone can use up about a third of the fp32 limit.
            if not engine.has_careful_mode or card.precision != "fp32":
                raise
            session, check, error = _verify(_marked_careful(content, card), draft, job)
        frame = job.trials[0].frames[0]
        latency_ms = verify.latency_ms(session, frame)
        write_file(path, draft.read_bytes())
    return Exported(path, len(content), check, error, latency_ms, (frame.shape[1], frame.shape[0]))


def _verify(content: bytes, draft: Path, job: _Job) -> tuple[Session, Check, float]:
    """Load the file as `predict` would. Return its session, and the check that came nearest to its limit."""
    draft.write_bytes(seal(content))
    session = Predictor(open_model_file(draft), threads=1).session
    checks = verify.checks_for(job.card)
    return session, *verify.nearest_limit(verify.compare(session, *trial, checks) for trial in job.trials)


def _marked_careful(content: bytes, card: Card) -> bytes:
    """The card is padded to its old length, so that nothing else in the file moves."""
    old, new = envelope(card), envelope(msgspec.structs.replace(card, careful=True))
    return content.replace(old.encode(), new.ljust(len(old)).encode())
