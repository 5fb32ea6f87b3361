"""Export: every file is made in a scratch folder, and leaves it only once it is verified."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import onnx

from edgecount_export import onnx_graph, verify
from edgecount_export.errors import NobodyCheckedError, ValueMismatchError
from edgecount_export.formats import WRITERS
from edgecount_export.frames import Calibration, generated_frames
from edgecount_export.tasks import TASKS, Arrays, Check
from edgecount_runtime.engines import ENGINE_OF_FORMAT, ENGINES, FORMATS, OUTPUT, Outputs, Session
from edgecount_runtime.errors import EdgecountError, ModelError, describe
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import PRECISIONS, Card, Int8Shift, Precision
from edgecount_runtime.model.file import NoCardError, envelope, open_model_file, seal
from edgecount_runtime.predictor import Predictor

if TYPE_CHECKING:  # a user's ONNX file is exported without PyTorch
    from torch import nn

_LONGEST_SHARE = 1 / 3
"""It keeps a place in a file's card for the int8 shift, which is known only once the file has run."""


class Source(NamedTuple):
    """A network, as its files are made from it."""

    graph: onnx.ModelProto
    """It takes RGB in [0, 1], and gives the outputs that the card's input rule names."""
    reference: Callable[[Sequence[Frame]], list[Outputs]]
    """What the files must give for each frame."""
    crowds: Callable[[Calibration], Calibration]
    """Crowded pictures to add to these frames, for int8."""
    is_foreign: bool = False


class Exported(NamedTuple):
    path: Path
    card: Card
    size: int
    check: Check
    error: float
    latency_ms: float
    timed_size: tuple[int, int]


class Failed(NamedTuple):
    path: Path
    reason: str


class _Trial(NamedTuple):
    """Frames that a file is checked on together, and the original's outputs for them."""

    frames: Sequence[Frame]
    wanted: Sequence[Outputs]


class _Job(NamedTuple):
    """The files of one precision."""

    card: Card
    calibration: Sequence[Frame] | None
    trials: list[_Trial]


def export(
    network: "nn.Module",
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
    from edgecount_export import crowds, graph

    try:
        traced = graph.trace(network, card)
    except Exception as error:  # tracing raises whatever the network does
        raise EdgecountError(f"{card.name} cannot be exported to ONNX: {describe(error)}") from error
    source = Source(
        traced, partial(verify.reference, network, card), lambda _: crowds.synthesise_crowds(network, card)
    )
    yield from write_files(source, card, out, formats, calibration)


def write_files(
    source: Source, card: Card, out: Path, formats: Sequence[str], calibration: Calibration | None
) -> Iterator[Exported | Failed]:
    """As `export`, for a network that is already a graph."""
    tuned = onnx_graph.tune(source.graph)
    broken: set[str] = set()
    for job in _jobs(source, card, calibration):
        for name in dict.fromkeys(formats):
            path = out / file_name(card.name, job.card.precision, name)
            if name in broken:
                continue
            try:
                yield _make(path, tuned, job, source.is_foreign)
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


def export_stock(network: "nn.Module", card: Card, out: Path) -> dict[str, Path]:
    """Plain fp32 exports by engine, with no card and no tuning: the benchmark's point of comparison."""
    from edgecount_export import graph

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


def _jobs(source: Source, card: Card, calibration: Calibration | None) -> Iterator[_Job]:
    def trial(frames: Sequence[Frame]) -> _Trial:
        return _Trial(frames, source.reference(frames))

    generated, real = trial(generated_frames(card)), trial(calibration.held_out if calibration else [])
    both = _Trial([*generated.frames, *real.frames], [*generated.wanted, *real.wanted])
    yield _Job(msgspec.structs.replace(card, precision="fp32"), None, [both])
    if calibration:
        crowds = source.crowds(calibration)
        shift = Int8Shift(_LONGEST_SHARE, len(real.frames))
        card = msgspec.structs.replace(card, precision="int8", int8_shift=shift)
        # Checked apart, so that the errors on sparse frames are not lost among the crowds' counts.
        yield _Job(card, calibration.frames + crowds.frames, [real, trial(crowds.held_out)])


def _make(path: Path, tuned: onnx.ModelProto, job: _Job, is_foreign: bool) -> Exported:
    card, engine = job.card, ENGINE_OF_FORMAT[path.suffix[1:]]
    _refuse_to_replace_a_foreign_file(path)
    if job.calibration and not any(
        TASKS[card.task].shows_people(_main(trial.wanted)) for trial in job.trials
    ):
        raise NobodyCheckedError("the model finds nobody to check it on; calibrate on frames with people")
    engine.load()  # says most clearly why a format cannot be made
    frame = job.trials[0].frames[0]
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, f"draft{path.suffix}")
        WRITERS[engine.format].write(tuned, card, job.calibration, draft)
        if is_foreign:
            WRITERS[engine.format].try_apart(draft, frame)
        content = draft.read_bytes()
        try:
            verified = _verify(content, draft, job)
        except ValueMismatchError:
            # The fastest convolutions alone can use up about a third of the fp32 limit.
            if not engine.has_careful_mode or card.precision != "fp32":
                raise
            card = msgspec.structs.replace(card, careful=True)
            verified = _verify(_with_card(content, job.card, card), draft, job)
        latency_ms = verify.latency_ms(verified.session, frame)
    if card.int8_shift:
        shift = Int8Shift(round(verified.first_error, 5), card.int8_shift.frames)
        card = msgspec.structs.replace(card, int8_shift=shift)
    write_file(path, seal(_with_card(content, job.card, card)))
    return Exported(path, card, len(content), *verified.nearest, latency_ms, (frame.shape[1], frame.shape[0]))


def _refuse_to_replace_a_foreign_file(path: Path) -> None:
    """It may be the very file that is being exported."""
    try:
        open_model_file(path)
    except NoCardError:
        raise EdgecountError("a file that is no export has this name; choose another --out") from None
    except ModelError:  # absent, or damaged
        pass


class _Verified(NamedTuple):
    session: Session
    nearest: tuple[Check, float]
    """The check that came nearest to its limit, and its error."""
    first_error: float
    """Of the main output, in the first trial."""


def _verify(content: bytes, draft: Path, job: _Job) -> _Verified:
    """Load the file as `predict` would, and run each trial."""
    draft.write_bytes(seal(content))
    session = Predictor(open_model_file(draft), threads=1).session
    checks = verify.checks_for(job.card)
    pairs = [([session(frame) for frame in trial.frames], trial.wanted) for trial in job.trials]
    nearest = verify.nearest_limit(verify.compare_outputs(*pair, checks) for pair in pairs)
    return _Verified(session, nearest, checks[OUTPUT].error(*map(_main, pairs[0])))


def _main(outputs: Sequence[Outputs]) -> Arrays:
    return [one[OUTPUT] for one in outputs]


def _with_card(content: bytes, old: Card, new: Card) -> bytes:
    """The card is padded to its old length, so that nothing else in the file moves."""
    before = envelope(old)
    return content.replace(before.encode(), envelope(new).ljust(len(before)).encode())
