"""Carrying a feature map from one grid of cell centres to another, as two small matrix products."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor


def cell_centres(count: int, step: float) -> NDArray[np.float64]:
    return (np.arange(count) + 0.5) * step


def tent_weights(sources: NDArray, targets: NDArray, reach: float) -> NDArray[np.float32]:
    """How much each target takes from each source within `reach` of it, `[targets, sources]`.

    A row sums to 1, or to 0 if the target is out of every source's reach.
    """
    weights = np.maximum(0, 1 - np.abs(targets[:, None] - sources) / reach)
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)).astype(np.float32)


def resample(features: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """`[B, h, w, C]` to `[B, H, W, C]`, by `down` `[(B,) H, h]` and `across` `[(B,) W, w]`."""
    batch, _, width, channels = features.shape
    down, across = down.to(features), across.to(features)
    rows = down.expand(batch, -1, -1) @ features.flatten(2)
    return across.unsqueeze(-3).expand(batch, 1, -1, -1) @ rows.view(batch, -1, width, channels)
