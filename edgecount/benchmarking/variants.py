"""Gathering each model's files into a plan's folder, exporting those that are not shipped."""

import hashlib
import importlib.util
import logging
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgecount.registry import MODELS, locate
from edgecount_bench.runners.tensors import write_tensors
from edgecount_bench.schema import Clip, Foreign, Table, Variant
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.errors import EdgecountError, ModelError, printable
from edgecount_runtime.loading import model_files
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import NoCardError, open_model_file

if TYPE_CHECKING:
    from edgecount.checkpoint import Model

log = logging.getLogger(__name__)


class Gathered(NamedTuple):
    card: Card | Foreign
    variants: list[Variant]
    notes: list[str]

    @property
    def name(self) -> str:
        return self.variants[0].model


def can_export() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "onnxscript", "safetensors"))


def exported_variants(model: str, table: Table, folder: Path) -> Gathered:
    """A model's exported files and, for the speed table, the stock exports to compare with."""
    notes: list[str] = []
    try:
        source = locate(model)
    except ModelError:
        if model not in MODELS:
            raise
        source = _export(model, folder / "scratch", notes)
    files = model_files(source)
    card = files[0].card
    home = Path("models", card.name if card.name in MODELS else card.weights_id)
    if (folder / home).exists():
        raise EdgecountError(f"{model}: a second {card.name}; time them in separate runs")
    (folder / home).mkdir(parents=True)
    variants = []
    # The papers' tables are of fp32 networks, wherever there is a choice.
    wanted = [file for file in files if table != "networks" or file.card.precision == "fp32"] or files
    for file in wanted:
        name = home / f"{file.card.precision}{file.path.suffix}"
        shutil.copyfile(file.path, folder / name)
        variants.append(Variant(card.name, "edgecount", file.engine, file.card.precision, str(name)))
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    if table == "speed":
        variants += _stock_variants(card, folder, notes)
    return Gathered(card, list(dict.fromkeys(variants)), notes)


def is_foreign(model: str) -> bool:
    """Whether it is an ONNX file that `export` did not write."""
    if model in MODELS or not model.lower().endswith(".onnx") or not locate(model).is_file():
        return False
    try:
        open_model_file(Path(model))
    except NoCardError:
        return True
    return False


def foreign_variants(path: Path, size: tuple[int, int] | None, folder: Path) -> Gathered:
    """The file for each engine, verified, and the inputs to time them on."""
    from edgecount_export.foreign.as_is import convert

    home = Path("foreign", hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8])  # MNN needs ASCII
    if (folder / home).exists():
        raise EdgecountError(f"{path}: a second {path.name}; time them in separate runs")
    (folder / home).mkdir(parents=True)
    log.info("converting %s", path)
    converted, name = convert(path, folder / home, size), printable(path.name)
    failures = [f"{name} is not timed on {engine}: {why}" for engine, why in converted.failures.items()]
    if not converted.files:
        raise ModelError(path, "; ".join(converted.failures.values()))
    write_tensors(folder / home / "inputs.npz", [converted.inputs])
    shapes = " and ".join("×".join(map(str, array.shape or [1])) for array in converted.inputs.values())
    clip = Clip("tensors", 0, 0, str(home / "inputs.npz"), sampled=1, shapes=shapes)
    variants = [
        Variant(name, "foreign", engine, converted.precision, str(home / file.name))
        for engine, file in converted.files.items()
    ]
    verified = f"{name}: each output on {' and '.join(converted.files)} agrees with the original file's."
    return Gathered(Foreign(converted.parameters, converted.macs, clip), variants, [verified, *failures])


def torch_variant(model: str, device: str, folder: Path) -> Gathered:
    """The network itself, for PyTorch to run as the papers did."""
    import torch

    from edgecount_export.graph import example_input, free_sides, with_head

    if model not in MODELS:
        raise EdgecountError(
            f"{model}: PyTorch needs a model's name ({', '.join(MODELS)}), not an exported file"
        )
    network, card = _model_to_time(model)
    program = torch.export.export(
        with_head(network, card), (example_input(card),), dynamic_shapes=free_sides(card)
    )
    torch.export.save(program, folder / f"{model}.pt2")
    return Gathered(card, [Variant(model, "torch", device, "fp32", f"{model}.pt2")], [])


def _model_to_time(name: str) -> "Model":
    """With its trained weights where they are at hand, else with random ones."""
    from edgecount.checkpoint import default_model, random_model

    try:
        return default_model(name)
    except ModelError:  # a checkpoint that is not in the wheel
        return random_model(name)


def _export(model: str, out: Path, notes: list[str]) -> Path:
    from edgecount_export import exporter

    log.info("exporting %s", model)
    for file in exporter.export(*_model_to_time(model), out):
        if isinstance(file, exporter.Failed):
            notes.append(f"{file.path.name} is left out: {file.reason}.")
    return out


def _stock_variants(card: Card, folder: Path, notes: list[str]) -> list[Variant]:
    if not can_export():
        notes.append(
            "No stock pipeline: its export needs the train extra. `--ssh` from a workstation brings it."
        )
        return []
    from edgecount_export.exporter import export_stock

    model = _model_to_time(card.name) if card.name in MODELS else None
    if not model or not model.card.same_model(card):
        notes.append(f"No stock pipeline for {card.name}: these are not the shipped weights.")
        return []
    files = export_stock(*model, folder)
    notes += [
        f"No stock pipeline on {name} for {card.name}: its converter failed."
        for name in ENGINES
        if name not in files
    ]
    return [Variant(card.name, "stock", engine, "fp32", path.name) for engine, path in files.items()]
