"""A run's folder, and the file in it from which a stopped run carries on."""

import hashlib
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edgecount.data.samples import Sample
from edgecount_runtime.errors import InputError, ModelError
from edgecount_runtime.files import write_file

STATE_FILE = "state.pt"

Identity = dict[str, object]
"""The choices that a run must have in common with the one that it resumes."""


def claim_checkpoint(out: Path, model: str) -> Path:
    """Where the run's checkpoint goes. Only one of a run that can resume may be replaced."""
    path = out / f"{model}.safetensors"
    if path.exists() and not (out / STATE_FILE).exists():
        raise InputError(
            path, "is there already, and is not from a run that can resume; choose another --out"
        )
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # an unwritable folder should stop the run now
    return path


def save_state(out: Path, identity: Identity, state: dict[str, Any]) -> None:
    torch.save({"identity": identity} | state, buffer := io.BytesIO())
    write_file(out / STATE_FILE, buffer.getvalue())


def read_state(out: Path, identity: Identity) -> dict[str, Any] | None:
    path = out / STATE_FILE
    if not path.exists():
        return None
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        before = state["identity"]  # an older one lacks the choices that came later
        changed = [name for name, value in identity.items() if (before.get(name) or None) != (value or None)]
    except Exception as error:  # unpickling a foreign file can raise anything
        raise ModelError(path, "is not a training state; choose another --out") from error
    if changed:
        raise InputError(out, f"holds a run with other {', '.join(changed)}; choose another --out")
    return state


def fingerprint(samples: Iterable[Sample]) -> str:
    """Changes with the frames or their labels, but not with where the folder is."""
    digest = hashlib.sha256()
    sets: dict[str, int] = {}
    for sample in samples:
        set_number = sets.setdefault(sample.set_name, len(sets))  # its name may be the folder's
        digest.update(
            ascii((sample.path.name, sample.path.stat().st_size, set_number, sample.complete)).encode()
        )
        for labels in sample.label, sample.corners, sample.sizes, sample.masses, sample.unknown:
            digest.update(b"|" + (b"" if labels is None else np.asarray(labels, np.float32).tobytes()))
    return digest.hexdigest()
