"""Boxes as offsets from reference boxes: proposals for R-CNN, default boxes for SSD."""

from dataclasses import dataclass

import numpy as np

from vision.boxes import Boxes, Floats, centres, from_centres, sides

_MAX_LOG_GROWTH = 4.0  # keeps a wild prediction finite
_MIN_SIDE = 1e-6


@dataclass(frozen=True)
class BoxCoder:
    """Offsets are (dx, dy, dw, dh): the centre's shift in reference sides, and the log growth.

    Each pair is divided by its variance: 1 and 1 in R-CNN, 0.1 and 0.2 in SSD.
    """

    centre_variance: float = 1.0
    size_variance: float = 1.0

    def encode(self, boxes: Boxes, references: Boxes) -> Floats:
        """The offsets that take `references` to `boxes`. All are `[..., 4]`, broadcast."""
        side = np.maximum(sides(references), _MIN_SIDE)
        shift = (centres(boxes) - centres(references)) / side
        growth = np.log(np.maximum(sides(boxes), _MIN_SIDE) / side)
        return np.concatenate([shift / self.centre_variance, growth / self.size_variance], axis=-1)

    def decode(self, offsets: Floats, references: Boxes) -> Boxes:
        """The inverse of `encode`."""
        side = sides(references)
        centre = centres(references) + offsets[..., :2] * self.centre_variance * side
        growth = np.minimum(offsets[..., 2:] * self.size_variance, _MAX_LOG_GROWTH)
        return from_centres(centre, side * np.exp(growth))
