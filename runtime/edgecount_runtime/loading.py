"""Choosing among a model's exported files, and loading the best that works here."""

import logging
from pathlib import Path

from edgecount_runtime.engines import ENGINES
from edgecount_runtime.errors import EdgecountError, EngineError, ModelError
from edgecount_runtime.hardware.cores import placement, spare_cpus
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.card import PRECISIONS
from edgecount_runtime.model.file import ModelFile, is_model_file, open_model_file
from edgecount_runtime.model.preferences import ranked
from edgecount_runtime.predictor import Predictor

MAX_THREADS = 256

log = logging.getLogger(__name__)


def model_files(path: Path) -> list[ModelFile]:
    """One exported file, or a folder's, which must all be of one model."""
    if not path.is_dir():
        return [open_model_file(path)]
    files, errors = [], []
    for child in sorted(path.glob("[!.]*")):
        if is_model_file(child):
            try:
                files.append(open_model_file(child))
            except ModelError as error:
                errors.append(error)
    if not files:
        raise errors[0] if errors else ModelError(path, "holds no .onnx or .mnn file; run `edgecount export`")
    for file in files:
        if not file.card.same_model(files[0].card):
            names = f"{files[0].path.name} and {file.path.name}"
            raise ModelError(path, f"holds different models ({names}); name one file")
    for skipped in errors:
        log.warning("skipped %s", skipped)
    return files


def load_predictor(
    path: Path, *, engine: str = "auto", precision: str = "auto", threads: int | None = None
) -> Predictor:
    """Load the fastest file for this CPU among those that `engine` and `precision` allow."""
    for option, value, choices in ("engine", engine, ENGINES), ("precision", precision, PRECISIONS):
        if value not in ("auto", *choices):
            raise ValueError(f"{option} must be auto, {' or '.join(choices)}, not {value!r}")
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise ValueError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")

    available = model_files(path)
    if not available[0].card.trained:
        raise ModelError(path, "has random weights, which are only good for timing; train it first")
    allowed = [
        file
        for file in available
        if engine in ("auto", file.engine) and precision in ("auto", file.card.precision)
    ]
    if not allowed:
        held = ", ".join(f"{file.engine} {file.card.precision}" for file in available)
        raise ModelError(path, f"has nothing for engine {engine} and precision {precision}, only {held}")

    failures: dict[str, EdgecountError] = {}
    for file, cores in ranked(allowed, Cpu.detect()):
        try:
            predictor = Predictor(file, *placement(threads, cores))
        except (EngineError, ModelError) as error:
            failures[str(error)] = error
            continue
        predictor.spare_cpus = [] if threads else spare_cpus(predictor.cpus)
        for failure in failures:
            log.warning("%s; using %s", failure, file.path.name)
        return predictor
    raise next(iter(failures.values())) if len(failures) == 1 else EngineError("; ".join(failures))
