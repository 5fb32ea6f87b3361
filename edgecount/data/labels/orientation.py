"""How an image's stored pixels are turned and stretched as it is read. Its labels must follow."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from edgecount_runtime.media.images import pixel_aspect_of, reading_image, unsqueezed_size


class Orientation(NamedTuple):
    stored_size: tuple[int, int]
    code: int
    pixel_aspect: float

    @classmethod
    def of(cls, path: Path) -> Self:
        with reading_image(path), Image.open(path) as image:
            # Not `getexif`, which also heeds XMP, as the decoder does not, and decodes a whole PNG.
            # A TIFF has no such block: Pillow gives its size upright.
            (exif := Image.Exif()).load(image.info.get("exif", b""))
            return cls(image.size, exif.get(ExifTags.Base.Orientation, 1), pixel_aspect_of(image))

    @property
    def turned_size(self) -> tuple[int, int]:
        """As labelling tools show it: turned, but not stretched."""
        width, height = self.stored_size
        return (height, width) if self.code in (5, 6, 7, 8) else (width, height)

    @property
    def upright_size(self) -> tuple[int, int]:
        """As `read_image` gives it."""
        return unsqueezed_size(*self.turned_size, self.pixel_aspect)

    def turn_upright(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        mirrored = self.code in (2, 3, 7, 8), self.code in (3, 4, 6, 7)
        points = np.where(mirrored, np.array(self.stored_size, np.float32) - points, points)
        return points[:, ::-1] if self.code in (5, 6, 7, 8) else points
