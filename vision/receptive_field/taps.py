"""Which units of its input each output of an operation reads, along one axis."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from vision.receptive_field.arithmetic import Window

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Taps:
    """`m` outputs with up to `k` taps each. Output `o` sits at input `first + o * step`."""

    index: Indices  # [m, k] on a map without edges, so it may be negative or past the end
    used: NDArray[np.bool_]  # [m, k]
    source: Indices  # [m, k] the unit that is really read; -1 for padding and unused taps
    first: float
    step: float
    tiles: bool = True  # whether the same pattern would go on past the edges


def sliding(size: int, window: Window) -> Taps:
    """A convolution or a pooling."""
    starts = np.arange(window.output_size(size)) * window.stride - window.padding[0]
    index = starts[:, None] + np.arange(window.kernel) * window.dilation
    first = (window.span - 1) / 2 - window.padding[0]
    return _zero_padded(size, index, np.ones(index.shape, bool), first, window.stride)


def transposed(size: int, window: Window) -> Taps:
    """A transposed convolution: only the taps that land on an input unit count."""
    outputs = np.arange(window.transposed_size(size)) + window.padding[0]
    index, remainder = np.divmod(
        outputs[:, None] - np.arange(window.kernel) * window.dilation, window.stride
    )
    first = (window.padding[0] - (window.span - 1) / 2) / window.stride
    return _zero_padded(size, index, remainder == 0, first, 1 / window.stride)


def padding(size: int, before: int, after: int, mode: str = "constant") -> Taps:
    """Padding with a constant, a mirror image ("reflection") or the edge ("replication")."""
    taps = sliding(size, Window(padding=(before, after)))
    if mode == "reflection":
        return replace(taps, source=size - 1 - np.abs(size - 1 - np.abs(taps.index)))
    if mode == "replication":
        return replace(taps, source=taps.index.clip(0, size - 1))
    return taps


def adaptive(size: int, new_size: int) -> Taps:
    """Adaptive pooling, which is also resizing by area."""
    outputs = np.arange(new_size)
    return _ranges(size, outputs * size // new_size, ((outputs + 1) * size - 1) // new_size)


def nearest(size: int, new_size: int, factor: float | None = None, exact: bool = False) -> Taps:
    """Nearest-neighbour resizing, rounded in float32 as PyTorch rounds it."""
    step = 1 / factor if factor else size / new_size
    outputs = np.arange(new_size, dtype=np.float32) + np.float32(0.5 if exact else 0)
    index = np.minimum((outputs * np.float32(step)).astype(np.int64), size - 1)
    return _ranges(size, index, index, step)


def interpolating(
    size: int,
    new_size: int,
    factor: float | None = None,
    radius: int = 1,
    align_corners: bool = False,
    antialias: bool = False,
) -> Taps:
    """Linear (`radius` 1) or cubic (2) resizing. Taps of weight zero are left out."""
    step = 1 / factor if factor and new_size != size else size / new_size
    outputs = np.arange(new_size)
    pitch = (size - 1) / max(new_size - 1, 1) if align_corners else step
    centre = outputs * pitch if align_corners and not antialias else (outputs + 0.5) * pitch - 0.5
    centre, stretch = centre.round(9), max(pitch, 1) if antialias else 1
    first = np.floor((centre - radius * stretch).round(9)).astype(np.int64) + 1
    last = np.ceil((centre + radius * stretch).round(9)).astype(np.int64) - 1
    on_a_unit = (centre == centre.round()) & (stretch == 1)
    first, last = (np.where(on_a_unit, centre.astype(np.int64), end) for end in (first, last))
    taps = _ranges(size, first, last, step)
    return replace(taps, tiles=False) if align_corners and new_size != size else taps


def _zero_padded(
    size: int, index: Indices, used: NDArray[np.bool_], first: float, step: float
) -> Taps:
    inside = used & (index >= 0) & (index < size)
    return Taps(index, used, np.where(inside, index, -1), first, step)


def _ranges(size: int, first: Indices, last: Indices, step: float | None = None) -> Taps:
    """Each output reads `first..last`; past an edge it reads the edge."""
    step = step or size / len(first)
    index = np.minimum(first[:, None] + np.arange((last - first).max() + 1), last[:, None])
    used, whole_factor = np.ones(index.shape, bool), not (len(first) % size and size % len(first))
    return Taps(index, used, index.clip(0, size - 1), step / 2 - 0.5, step, whole_factor)
