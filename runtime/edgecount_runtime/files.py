"""Atomic writes: a file is either whole or as it was before."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # OpenCV and matplotlib choose the format by suffix.
    draft = path.with_name(f".{os.urandom(6).hex()}.partial{path.suffix}")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def save_figure(figure: "Figure", path: Path, dpi: int = 110) -> Path:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=dpi)
    return path
