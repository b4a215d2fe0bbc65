"""How well proposals cover objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vision.boxes import Boxes, Floats, iou

FOUND_IOU = 0.5


@dataclass(frozen=True)
class Coverage:
    """Each of n objects' best proposal among the first so many, for K such counts."""

    ious: Floats  # [K, n]
    proposals: NDArray[np.intp]  # [K, n]

    @property
    def recall(self) -> NDArray[np.float64]:
        """The share of objects that have a proposal at IoU 0.5 or more, `[K]`."""
        return (self.ious >= FOUND_IOU).mean(axis=1)


def cover(objects: Boxes, proposals: Boxes, counts: Sequence[int]) -> Coverage:
    """Compare `[n, 4]` objects with the first `counts` proposals. The counts must rise."""
    ious = np.zeros((len(counts), len(objects)), np.float32)
    best = np.zeros(ious.shape, np.intp)
    for step, (start, stop) in enumerate(zip([0, *counts], counts, strict=False)):
        overlaps = iou(objects, proposals[start:stop])
        if overlaps.size:
            better = overlaps.max(axis=1) > ious[step]
            ious[step:, better] = overlaps.max(axis=1)[better]
            best[step:, better] = start + overlaps.argmax(axis=1)[better]
    return Coverage(ious, best)


def mabo(best_ious: Floats, classes: NDArray) -> float:
    """Mean average best overlap: objects' best IoU, averaged per class and then over classes."""
    return float(np.mean([best_ious[classes == name].mean() for name in np.unique(classes)]))
