"""How a tensor depends on the image, on both axes, and the few operations that all others use."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vision.receptive_field import axis as planes
from vision.receptive_field.axis import GLOBAL, LOCAL, NOMINAL, NOTHING, REACH, REAL, ROWS, Axis
from vision.receptive_field.taps import Taps

Shape = tuple[int, ...]
Flags = NDArray[np.bool_]
# Moves arrays of element numbers as an operation moves its tensors; 0 stands for a constant.
Move = Callable[[list[NDArray[np.float64]]], NDArray[np.float64]]

MAX_ELEMENTS = 2**22  # of a plane, when a reshape leaves it nothing to share


class CannotFollow(Exception):
    """An operation, or this use of one, has no exact rule. The message may say why."""


@dataclass(frozen=True, eq=False)
class Dependence:
    """For every element of a tensor, the rows and the columns of the image that it sees."""

    axes: tuple[Axis, ...]  # height, width
    unknown: str | None = None  # the operation that could not be followed
    masked: Flags | None = None  # [1, ...] scores that an attention mask shuts out
    are_zeros: bool = False  # the `masked` are weights of zero, as after a softmax

    @classmethod
    def of_image(cls, height: int, width: int) -> "Dependence":
        """The input `[N, C, H, W]` itself."""
        return cls((Axis.of_image(height, -2, 4), Axis.of_image(width, -1, 4)))

    @classmethod
    def constant(cls, rank: int, unknown: str | None = None) -> "Dependence":
        """A tensor that sees nothing, or of which nothing is known."""
        return cls((Axis(np.full((ROWS,) + (1,) * rank, NOTHING)),) * 2, unknown)

    @property
    def rank(self) -> int:
        return self.axes[0].plane.ndim - 1

    @property
    def is_constant(self) -> bool:
        return not self.unknown and not self.axes[0].extent

    @cached_property
    def is_global(self) -> bool:
        return any(axis.plane[GLOBAL].max() > 0 for axis in self.axes)

    @cached_property
    def consistent(self) -> "Dependence":
        """With an element that sees no row also seeing no column, and the reverse.

        Padding and holes are noted on one axis only, which keeps planes small until they mix.
        """
        axes = list(self.axes)
        for this, other in enumerate(reversed(self.axes)):
            holes = (other.plane[NOMINAL][0] == NOTHING) & (other.plane[GLOBAL] == NOTHING)
            for dropped, rows in ((other.plane[REACH][0] == NOTHING, REAL), (holes, LOCAL)):
                if dropped.any() and not self.is_constant:
                    axes[this] = axes[this].without(dropped, rows)
        return self._with_axes(axes)

    def broadcast(self, rank: int) -> "Dependence":
        return self if rank == self.rank else self.mapped(lambda p: planes.with_rank(p, rank))

    def transposed(self) -> "Dependence":
        return self.mapped(lambda plane: plane.swapaxes(-1, -2))

    def unmasked(self) -> "Dependence":
        return self if self.masked is None else Dependence(self.axes)

    def mapped(self, change: Callable[[NDArray], NDArray]) -> "Dependence":
        """After moving elements about in the way that `change` moves those of a plane."""
        masked = None if self.masked is None else planes.compress(change(self.masked))
        axes = tuple(axis.with_plane(change(axis.plane)) for axis in self.axes)
        return replace(self, axes=axes, masked=masked)

    def reshaped(self, shape: Shape, new_shape: Shape) -> "Dependence":
        return self if shape == new_shape else self.mapped(lambda p: _reshape(p, shape, new_shape))

    def moved(self, shape: Shape, move: Move) -> "Dependence":
        """After any operation that only picks and moves elements."""
        return self.mapped(lambda plane: _take([plane], [shape], move))

    def without(self, dropped: Flags) -> "Dependence":
        """With the `dropped` elements replaced by constants."""
        return Dependence(tuple(axis.without(dropped) for axis in self.axes))

    def reduced(self, dims: Sequence[int]) -> "Dependence":
        """After mixing the elements along `dims`, which are kept with length 1."""
        from_end = tuple(dim % self.rank - self.rank for dim in dims)
        if all(axis.plane.shape[dim] == 1 for axis in self.axes for dim in from_end):
            return self.unmasked()
        return Dependence(tuple(axis.reduced(from_end) for axis in self.consistent.axes))

    def normalised(self, dims: Sequence[int]) -> "Dependence":
        """After scaling each element by statistics taken along `dims`."""
        return merge([self, self.reduced(dims)], self.rank)

    def slid(self, dim: int, size: int, taps: Taps) -> "Dependence":
        """After reading `taps` along `dim`, which counts from the end."""
        usual = 1 if dim == -1 else 0
        crosswise = self.axes[1 - usual].plane.shape[dim] > 1
        return Dependence(
            tuple(
                axis.slid(dim, size, taps, own=index == usual and dim >= -2)
                if index == usual or crosswise
                else axis
                for index, axis in enumerate((self.consistent if crosswise else self).axes)
            )
        )

    def softmax(self, dim: int) -> "Dependence":
        if self.masked is None or self.are_zeros:
            return self.normalised([dim])
        masked = self.masked & ~self.masked.all(dim % self.rank + 1, keepdims=True)
        weights = self.without(masked[0]).normalised([dim])
        return replace(weights, masked=masked, are_zeros=True)

    def _with_axes(self, axes: Sequence[Axis]) -> "Dependence":
        unchanged = all(new is old for new, old in zip(axes, self.axes, strict=True))
        return self if unchanged else replace(self, axes=tuple(axes))


def merge(parts: Sequence[Dependence], rank: int) -> Dependence:
    """After an operation that works element by element, with broadcasting."""
    live = [part.unmasked().broadcast(rank) for part in parts if not part.is_constant]
    if not live:
        return Dependence.constant(rank)
    if all(part.axes == live[0].axes for part in live):
        return live[0]
    pairs = zip(*(part.consistent.axes for part in live), strict=True)
    return Dependence(tuple(planes.union(axes) for axes in pairs))


def concatenate(parts: Sequence[Dependence], sizes: Sequence[int], dim: int) -> Dependence:
    """After joining tensors that are `sizes` long along `dim`."""
    dim = dim % parts[0].rank + 1

    def join(axes: Sequence[Axis]) -> Axis:
        shape = np.max([axis.plane.shape for axis in axes], 0).tolist()
        _check_size([*shape[1:dim], sum(sizes), *shape[dim + 1 :]])
        pieces = [
            np.broadcast_to(axis.plane, (*shape[:dim], size, *shape[dim + 1 :]))
            for axis, size in zip(axes, sizes, strict=True)
        ]
        return planes.combine(axes, np.concatenate(pieces, dim))

    return Dependence(tuple(map(join, zip(*(part.axes for part in parts), strict=True))))


def assemble(parts: Sequence[Dependence], shapes: Sequence[Shape], move: Move) -> Dependence:
    """After picking elements from several tensors."""
    return Dependence(
        tuple(
            planes.combine(axes, _take([axis.plane for axis in axes], shapes, move))
            for axes in zip(*(part.axes for part in parts), strict=True)
        )
    )


def matrix_product(a: Dependence, b: Dependence) -> Dependence:
    """After `[..., i, r] @ [..., r, j]`: a linear layer, or either half of attention."""
    rows = a.reduced([-1])
    if a.are_zeros and a.masked is not None:
        columns = Dependence(tuple(_sparse_sum(axis, a.masked) for axis in b.consistent.axes))
    else:
        columns = b.reduced([-2])
    if rows.is_constant or columns.is_constant:
        return merge([rows, columns], a.rank)

    def join(query: Axis, keys: Axis) -> Axis:
        if query.field > NOTHING and keys.covers_map((-1,)):
            keys = keys.reduced((-1,))  # a query that meets every key is global already
        _check_size(np.broadcast_shapes(query.plane.shape, keys.plane.shape)[1:])
        return planes.union([query, keys], first_leads=True)

    return Dependence(tuple(map(join, rows.consistent.axes, columns.consistent.axes)))


def _sparse_sum(axis: Axis, zeros: Flags) -> Axis:
    """`[..., r, j]` to `[..., i, j]`, where row `i` leaves out the `zeros` of `[..., i, r]`."""
    if axis.plane.shape[-2] == 1:
        return axis
    plane, dropped = axis.plane[..., None, :, :], zeros[..., None]
    _check_size(np.broadcast_shapes(plane.shape, dropped.shape)[1:])
    summed = axis.with_plane(np.where(dropped, NOTHING, plane)).reduced((-2,))
    return replace(summed, plane=summed.plane[..., 0, :], period=0)


def _reshape(plane: NDArray, shape: Shape, new_shape: Shape) -> NDArray:
    """Spell out only the runs of dimensions that are merged or split and that the plane uses."""
    spelled: list[int] = []
    result: list[int] = []
    old = new = 0
    while old < len(shape) or new < len(new_shape):
        old_end, new_end = old + 1, new + 1
        while (have := math.prod(shape[old:old_end])) != (
            want := math.prod(new_shape[new:new_end])
        ):
            old_end, new_end = (old_end + 1, new_end) if have < want else (old_end, new_end + 1)
        used = math.prod(plane.shape[1:][old:old_end]) > 1
        spelled += [length if used else 1 for length in shape[old:old_end]]
        result += [length if used else 1 for length in new_shape[new:new_end]]
        old, new = old_end, new_end
    _check_size(result)
    return np.broadcast_to(plane, (len(plane), *spelled)).reshape(len(plane), *result)


def _take(sources: Sequence[NDArray], shapes: Sequence[Shape], move: Move) -> NDArray:
    """Number the planes' elements, let `move` move the numbers, and look the elements up again."""
    rows, dtype = len(sources[0]), sources[0].dtype
    table = [np.full((rows, 1), False if dtype.kind == "b" else NOTHING, dtype)]
    numbers, count = [], 1
    for plane, shape in zip(sources, shapes, strict=True):
        table.append(plane.reshape(rows, -1))
        own = np.arange(count, count + plane[0].size, dtype=np.float64).reshape(plane.shape[1:])
        strides = np.broadcast_to(own, shape).strides
        numbers.append(np.lib.stride_tricks.as_strided(own, shape, strides))  # torch: writeable
        count += own.size
    picked = planes.compress(move(numbers)[None])[0]
    _check_size(picked.shape)
    return np.concatenate(table, 1)[:, picked.astype(np.intp)]


def _check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise CannotFollow("too large at this input size")
