"""Fitting each level's box shapes to a data set's objects, on the real grid.

Clustering shapes, as YOLO does, assumes a box centred on every object. Here each object meets each
level at its nearest cell, so a small shape on a coarse grid earns only what it really catches.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vision.boxes import Boxes, Floats, centres, sides
from vision.errors import InputError
from vision.labels.label_set import LabelSet
from vision.progress import Progress, silent
from vision.ssd.config import BoxConfig, Level, Sizes
from vision.ssd.coverage import Audit, audit, to_network
from vision.ssd.layout import Doubles, default_boxes
from vision.ssd.matching import THRESHOLD

HELD_OUT = 0.25
MAX_OBJECTS = 20_000  # more would not move 60 numbers, so a random sample stands in for the rest

_ROUNDS = 40
_TRIES = 6  # per parameter and round
_SOFTNESS = 0.03  # of the step at the threshold, so that near misses pull too
_IOU_WEIGHT = 0.3  # keeps shapes close to objects that are already caught


@dataclass(frozen=True)
class Fit:
    """A fitted configuration, with audits before and after on images that the fit never saw."""

    config: BoxConfig
    fitted_images: int
    before: Audit
    after: Audit

    @property
    def uncovered(self) -> tuple[int, int]:
        """Unseen objects that no box reaches the threshold with, before and after."""
        before, after = (
            int((result.best_iou < np.float32(result.threshold)).sum())
            for result in (self.before, self.after)
        )
        return before, after


@dataclass(frozen=True)
class _Form:
    """A way to write shapes as positive numbers, and the groups of them that move together."""

    start: Doubles
    groups: list[list[int]]
    boxes: Callable[[list[float]], list[Sizes | tuple[tuple[float, float], ...]]]


def fit_boxes(
    labels: LabelSet,
    config: BoxConfig,
    *,
    keep_form: bool = False,
    threshold: float = THRESHOLD,
    letterbox: bool = False,
    progress: Progress = silent,
) -> Fit:
    """Keep the input, the grids and the boxes per cell, and move the shapes.

    With `keep_form`, only SSD's sizes and ratios move, so that other libraries can take the result.
    """
    seen, unseen = _parts(labels.without_crowds())
    random = np.random.default_rng(0)
    objects = random.permutation(to_network(seen, config.input_size, letterbox))[:MAX_OBJECTS]
    form = _sizes_and_ratios(config) if keep_form else _free_shapes(config)
    values = _search(form, config, objects, threshold, not keep_form, random, progress)
    fitted = _with_boxes(config, form, values.round(2))
    before, after = (audit(unseen, each, threshold, letterbox) for each in (config, fitted))
    return Fit(fitted, len(seen), before, after)


def _parts(labels: LabelSet) -> tuple[LabelSet, LabelSet]:
    """The images with objects to fit on and to score on: the set's own split, or a random one."""
    labels = labels.select(np.flatnonzero(np.diff(labels.starts)))
    if len(labels) < 2:
        raise InputError(
            f"{labels.source}: fitting needs objects in at least two images, "
            "some to fit on and some to score on"
        )
    train = labels.splits.get("train")
    if train is None or train.all():
        return labels.hold_out(max(1, round(HELD_OUT * len(labels))))
    return labels.select(np.flatnonzero(train)), labels.select(np.flatnonzero(~train))


def _free_shapes(config: BoxConfig) -> _Form:
    counts = [len(level.shapes) for level in config.levels]

    def boxes(values: list[float]) -> list[Sizes | tuple[tuple[float, float], ...]]:
        pairs = zip(values[::2], values[1::2], strict=True)
        return [tuple(next(pairs) for _ in range(count)) for count in counts]

    start = np.concatenate([level.shapes for level in default_boxes(config).levels]).ravel()
    return _Form(start, [[i, i + 1] for i in range(0, len(start), 2)], boxes)


def _sizes_and_ratios(config: BoxConfig) -> _Form:
    """Each level's max size is the next one's min size, which is all that torchvision can take."""
    levels = [_as_sizes(level) for level in config.levels]
    sizes = [level.min_size for level in levels] + [levels[-1].max_size]

    def boxes(values: list[float]) -> list[Sizes | tuple[tuple[float, float], ...]]:
        ratios = (max(ratio, 1 / ratio) for ratio in values[len(sizes) :])
        return [
            Sizes(values[i], values[i + 1], tuple(round(next(ratios), 2) for _ in level.ratios))
            for i, level in enumerate(levels)
        ]

    start = np.array(sizes + [ratio for level in levels for ratio in level.ratios], dtype=float)
    return _Form(start, [[i] for i in range(len(start))], boxes)


def _as_sizes(level: Level) -> Sizes:
    if isinstance(level.boxes, Sizes):
        return level.boxes
    if len(level.shapes) < 2:
        raise InputError("SSD's form has two squares in every cell, but a level here has one box")
    size = np.sqrt(np.prod(level.shapes, axis=1))
    ratios = tuple(float(ratio) for ratio in range(2, 1 + len(size) // 2))
    return Sizes(float(size.min()), float(size.max()), ratios)


def _with_boxes(config: BoxConfig, form: _Form, values: Doubles) -> BoxConfig:
    boxes = form.boxes(values.tolist())
    levels = (replace(level, boxes=own) for level, own in zip(config.levels, boxes, strict=True))
    return replace(config, levels=tuple(levels))


def _search(
    form: _Form,
    config: BoxConfig,
    objects: Boxes,
    threshold: float,
    may_jump: bool,
    random: np.random.Generator,
    progress: Progress,
) -> Doubles:
    """Try random moves of one group at a time, ever smaller, and keep those that score better."""
    side, distance = np.ascontiguousarray(sides(objects).T), _distances(config, objects)
    largest = np.inf if config.clip == "nothing" else np.array(config.input_size[::-1])

    def shapes_of(values: Doubles) -> Floats:
        """`[S, 3]`: level, width and height."""
        rows = np.array(
            [
                (level, *shape)
                for level, boxes in enumerate(form.boxes(values.tolist()))
                for shape in (boxes.shapes() if isinstance(boxes, Sizes) else boxes)
            ],
            dtype=np.float32,
        )
        rows[:, 1:] = np.minimum(rows[:, 1:], largest)
        return rows

    def ious_of(shapes: Floats) -> Floats:
        """Each shape at each object's nearest cell, `[S, N]`."""
        box = shapes[:, 1:, None]
        reach = (box + side) / 2 - distance[shapes[:, 0].astype(int)]
        overlap = np.maximum(np.minimum(reach, np.minimum(box, side)), 0)
        shared = overlap[:, 0] * overlap[:, 1]
        return shared / (box[:, 0] * box[:, 1] + side[0] * side[1] - shared)

    def score(best: Floats) -> float:
        caught = np.tanh((best - np.float32(threshold)) / np.float32(2 * _SOFTNESS)) / 2
        return float(caught.mean() + _IOU_WEIGHT * best.mean())

    values, shapes = form.start, shapes_of(form.start)
    ious = ious_of(shapes)
    best_score = score(ious.max(axis=0))
    for number, spread in enumerate(np.geomspace(0.4, 0.02, _ROUNDS)):
        progress(number / _ROUNDS, "Fitting box shapes")
        for group in form.groups:
            missed = np.flatnonzero(ious.max(axis=0) < threshold)
            for attempt in range(_TRIES * len(group)):
                tried = values.copy()
                tried[group] *= np.exp(random.normal(0, spread, len(group)))
                if may_jump and attempt < 2 and len(missed):  # to the shape of a missed object
                    tried[group] = side[:, random.choice(missed)]
                tried = tried.clip(0.5, 1e4)
                tried_shapes = shapes_of(tried)
                moved = (tried_shapes != shapes).any(axis=1)
                moved_ious = ious_of(tried_shapes[moved])
                others = ious[~moved].max(axis=0, initial=0)
                tried_score = score(np.maximum(others, moved_ious.max(axis=0, initial=0)))
                if tried_score > best_score + 1e-6:
                    values, shapes, best_score = tried, tried_shapes, tried_score
                    ious[moved] = moved_ious
    return values


def _distances(config: BoxConfig, objects: Boxes) -> Floats:
    """From each object's centre to its nearest cell's, across and down, `[levels, 2, N]`."""

    def to_nearest(cells: Doubles, points: Floats) -> Doubles:
        return np.abs(cells[np.searchsorted((cells[1:] + cells[:-1]) / 2, points)] - points)

    x, y = centres(objects).T
    levels = default_boxes(config).levels
    return np.array([[to_nearest(v.xs, x), to_nearest(v.ys, y)] for v in levels], dtype=np.float32)
