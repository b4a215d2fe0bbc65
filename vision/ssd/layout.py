"""A configuration laid out as its default boxes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from vision.boxes import Boxes, from_centres
from vision.ssd.config import BoxConfig, Level

Doubles = NDArray[np.float64]

# One cell per level of SSD300, as (row, column), spread so that their boxes can be told apart.
_TOUR = ((5, 30), (5, 13), (3, 5), (2, 2), (1, 1), (0, 0))


@dataclass(frozen=True)
class LevelBoxes:
    """One level after clipping. Every shape stands at every (x, y)."""

    start: int  # the index of its first box
    xs: Doubles  # [columns]
    ys: Doubles  # [rows]
    shapes: Doubles  # [K, 2] (width, height)

    def in_cell(self, row: int, column: int) -> range:
        """The indices of one cell's boxes."""
        first = self.start + (row * len(self.xs) + column) * len(self.shapes)
        return range(first, first + len(self.shapes))

    @property
    def indices(self) -> range:
        return range(self.start, self.start + len(self.ys) * len(self.xs) * len(self.shapes))

    def boxes(self) -> Boxes:
        """`[rows * columns * K, 4]`, by row, then column, then shape."""
        centres = np.stack(np.meshgrid(self.xs, self.ys), axis=-1)[:, :, None]
        return from_centres(centres, self.shapes).reshape(-1, 4)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class DefaultBoxes:
    """N boxes in network pixels, in SSD's order: by level, row, column and shape."""

    config: BoxConfig
    levels: tuple[LevelBoxes, ...]

    @cached_property
    def boxes(self) -> Boxes:
        """`[N, 4]`. Clipping holds centres and sizes, so corners may still overhang."""
        return np.concatenate([level.boxes() for level in self.levels])

    def level_of(self, indices: NDArray[np.integer]) -> NDArray[np.intp]:
        return np.searchsorted([level.start for level in self.levels], indices, side="right") - 1

    def locate(self, index: int) -> tuple[int, int, int, int]:
        """A box's level, row, column and place in its cell."""
        number = int(self.level_of(np.array(index)))
        level = self.levels[number]
        cell, place = divmod(index - level.start, len(level.shapes))
        return number, *divmod(cell, len(level.xs)), place

    def tour(self) -> list[tuple[int, int]]:
        """One (row, column) per level. Other grids than SSD300's get the same spots."""
        cells = []
        for number, level in enumerate(self.config.levels):
            spot = min(number, len(_TOUR) - 1)
            across = (38, 19, 10, 5, 3, 1)[spot]
            row, column = ((index + 0.5) / across for index in _TOUR[spot])
            cells.append((int(row * level.grid[0]), int(column * level.grid[1])))
        return cells


@lru_cache(maxsize=16)
def default_boxes(config: BoxConfig) -> DefaultBoxes:
    """Lay out `config`. The result is shared, so its arrays must not be changed."""
    starts = np.cumsum([0, *(level.count for level in config.levels)]).tolist()
    levels = (_lay_out(level, config, starts[i]) for i, level in enumerate(config.levels))
    return DefaultBoxes(config, tuple(levels))


def _lay_out(level: Level, config: BoxConfig, start: int) -> LevelBoxes:
    height, width = config.input_size
    ys, xs = ((np.arange(n) + 0.5) * step for n, step in zip(level.grid, level.step, strict=True))
    shapes = np.array(level.shapes, dtype=np.float64)
    if config.clip != "nothing":
        shapes = np.minimum(shapes, [width, height])
    if config.clip == "centres and sizes":
        xs, ys = np.minimum(xs, width), np.minimum(ys, height)
    return LevelBoxes(start, xs, ys, shapes)
