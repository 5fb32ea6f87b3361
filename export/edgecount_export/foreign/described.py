"""A user's network and its description, made ready for `exporter.write_files`."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgecount_export.exporter import Failed, Source, remove_outdated, write_files
from edgecount_export.foreign import checks, rules
from edgecount_export.foreign.answer import find_answer
from edgecount_export.foreign.collages import paste_crowds
from edgecount_export.foreign.description import Description, DescriptionError, parse_description
from edgecount_export.foreign.network import Network, from_graph, read_original
from edgecount_export.foreign.simplifying import costs, simplified
from edgecount_export.foreign.wrapping import wrap
from edgecount_export.frames import read_calibration
from edgecount_runtime.engines import FORMATS, OUTPUT, Tensors
from edgecount_runtime.errors import EdgecountError, FileError, ModelError, OptionError, printable
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card

if TYPE_CHECKING:
    from torch import nn

log = logging.getLogger(__name__)


def export_described(
    given: "Path | nn.Module",
    options: dict[str, Any],
    out: Path,
    formats: Sequence[str],
    calibrate: Path | None,
) -> list[Path]:
    """The work of `edgecount.export`."""
    if not formats or not set(formats) <= set(FORMATS):
        raise ValueError(f"formats must list some of {', '.join(FORMATS)}, not {formats!r}")
    source, card = prepare(given, options)
    written, failures = [], []
    for file in write_files(
        source, card, out, formats, read_calibration(calibrate, card) if calibrate else None
    ):
        if isinstance(file, Failed):
            failures.append(f"{file.path.name} not written: {file.reason}")
        else:
            written.append(file.path)
            list(remove_outdated(card, out))
    if failures:
        raise ModelError(out, "; ".join(failures))
    return written


def prepare(given: "Path | nn.Module", options: dict[str, Any]) -> tuple[Source, Card]:
    """`options` are the fields of a `Description`. A mistake in them raises an `OptionError`."""
    title = str(given) if isinstance(given, Path) else type(given).__name__
    try:
        if isinstance(given, Path):
            model, description = read_original(given), parse_description(options)
            network, name = from_graph(model, description), printable(given.stem).lstrip(".")
        else:
            from edgecount_export.foreign.module import from_module

            description = parse_description(options)
            network, name = from_module(given, description), title.lower()
        prepared = _prepare(network, description, description.name or name)
    except FileError:
        raise
    except EdgecountError as error:
        raise (OptionError if isinstance(error, DescriptionError) else ModelError)(title, error) from error
    if description.example is None:
        log.warning(
            "%s: a wrong colour order, mean or deviation changes the results, and only an example can show "
            "it; add --example PICTURE with --expected, what your own code gives for it",
            title,
        )
    return prepared


def _prepare(network: Network, description: Description, name: str) -> tuple[Source, Card]:
    def run(frame: Frame) -> Tensors:
        return network.run(description.network_input(frame))

    size = network.size or rules.working_size(run)
    frames = [generated_frame(seed, *size) for seed in range(3)]
    answer = find_answer(list(map(run, frames)), size, description)
    checks.check_scaling(network, description, frames)

    def raw(frame: Frame) -> NDArray[np.float32]:
        return answer.raw(run(frame))

    def finished(frame: Frame) -> NDArray[np.float32]:
        return answer.finished(run(frame))

    rule = FixedSize(*network.size) if network.size else rules.find_rule(raw)
    if description.example is not None:
        checks.check_example(raw, rule, description)
    parameters, macs = costs(simplified(network.sized((rule.width, rule.height))))
    card = Card(
        name=name,
        task=description.task,
        input=rule,
        thresholds=description.thresholds,
        has_map=answer.has_map or description.task == "level",
        settings=description.settings(),
        parameters=parameters,
        macs=macs,
        weights_id=hashlib.sha256(network.model.SerializeToString()).hexdigest()[:16],
    )
    source = Source(
        wrap(network, answer),
        lambda frames: [{OUTPUT: finished(frame)} for frame in frames],
        partial(paste_crowds, finished, card),
        is_foreign=True,
    )
    return source, card
