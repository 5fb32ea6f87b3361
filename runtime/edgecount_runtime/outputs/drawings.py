"""Where drawings are saved."""

import os
from collections import Counter
from pathlib import Path


class Drawings:
    """Names drawings after their inputs, and never after a file that exists."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._clashes: Counter[Path] = Counter()
        self._given: set[Path] = set()
        """Videos, which appear only once they are whole."""

    def path_for(self, name: Path, suffix: str) -> Path:
        path = wanted = self._folder / name.with_suffix(suffix)
        while os.path.lexists(path) or path in self._given:
            self._clashes[wanted] += 1
            path = wanted.with_stem(f"{wanted.stem}-{self._clashes[wanted] + 1}")
        if suffix == ".mp4":
            self._given.add(path)
        return path
