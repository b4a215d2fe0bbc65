"""Which default boxes each object owns: the one matcher behind training, the pages and the audit.

The rule is that of the authors' code. The best remaining (object, box) pair is taken until each
object has a box; then every other box at the threshold or above goes to its best object. IoUs are
compared as float32, and a tie goes to the earlier object, then the earlier box.

A box's overlap with an object is its overlap across times its overlap down, and each falls away
from the nearest cell. So the search starts there and stops as soon as IoU has become too low.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from vision.boxes import Boxes, Floats
from vision.ssd.layout import DefaultBoxes, Doubles

Indices = NDArray[np.int64]

THRESHOLD = 0.5
_SLACK = 1 - 1e-6  # keeps the search from skipping a box that ties once rounded to float32


@dataclass(frozen=True)
class Match:
    """M objects, of one image or many, and the P positives that they own."""

    threshold: float
    best_iou: Floats  # [M] with any box, whoever owns it
    best_box: Indices  # [M] valid where `best_iou` is above 0
    first_iou: Floats  # [M] with the box that the object was handed first; 0 if it got none
    box: Indices  # [P] into the default boxes
    owner: Indices  # [P] into the objects
    iou: Floats  # [P]

    @property
    def matched(self) -> NDArray[np.bool_]:
        """Objects that own a box at the threshold or above, `[M]`."""
        return self.first_iou >= np.float32(self.threshold)

    @property
    def unmatched(self) -> NDArray[np.bool_]:
        """Objects whose every overlapping box was handed to another, `[M]`."""
        return self.first_iou == 0

    @property
    def is_forced(self) -> NDArray[np.bool_]:
        """Positives below the threshold, there only so that their object has one, `[P]`."""
        return self.iou < np.float32(self.threshold)

    @property
    def positives_per_object(self) -> Indices:
        return np.bincount(self.owner, minlength=len(self.best_iou))


def match(
    defaults: DefaultBoxes,
    objects: Boxes,
    starts: Indices | None = None,
    threshold: float = THRESHOLD,
) -> Match:
    """Match objects `[M, 4]`, in network pixels. Image i holds `objects[starts[i]:starts[i+1]]`."""
    if not 0 < threshold <= 1:
        raise ValueError(f"the threshold must be above 0 and at most 1, not {threshold}")
    columns = _match_images(
        _flatten(defaults),
        defaults.config.count,
        np.ascontiguousarray(objects, dtype=np.float64).reshape(-1, 4),
        np.array([0, len(objects)] if starts is None else starts, dtype=np.int64),
        np.float32(threshold),
    )
    return Match(threshold, *columns)


class _Grids(NamedTuple):
    """The levels as flat arrays. Level l's xs are `xs[x_starts[l]:x_starts[l + 1]]`, and so on."""

    box_starts: Indices
    x_starts: Indices
    xs: Doubles
    y_starts: Indices
    ys: Doubles
    shape_starts: Indices
    shapes: Doubles


def _flatten(defaults: DefaultBoxes) -> _Grids:
    def joined(name: str) -> tuple[Indices, Doubles]:
        parts = [getattr(level, name) for level in defaults.levels]
        return np.cumsum([0, *map(len, parts)]), np.concatenate(parts)

    box_starts = np.array([level.start for level in defaults.levels])
    return _Grids(box_starts, *joined("xs"), *joined("ys"), *joined("shapes"))


@njit(cache=True, nogil=True, inline="always")
def overlap(centre: float, side: float, low: float, high: float) -> float:
    """Along one axis, how much of `low`..`high` a box of this centre and side covers."""
    return max(0.0, min(centre + side / 2, high) - max(centre - side / 2, low))


@njit(cache=True, nogil=True, inline="always")
def nearest(centres: Doubles, first: int, end: int, point: float) -> int:
    """The index of the closest to `point` of the rising `centres[first:end]`."""
    low, high = first, end - 1
    while low < high:
        middle = (low + high) // 2
        if centres[middle] + centres[middle + 1] < 2 * point:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _candidates(
    grids: _Grids, target: Doubles, floor: float, found: Indices, ious: Floats
) -> tuple[int, float]:
    """List the boxes whose IoU with `target` is above 0 and about `floor` or more.

    Returns how many were written to `found` and `ious`, and the best IoU of any box at all.
    """
    box_starts, x_starts, xs, y_starts, ys, shape_starts, shapes = grids
    x1, y1, x2, y2 = target[0], target[1], target[2], target[3]
    count, best = 0, 0.0
    for level in range(len(box_starts)):
        x_first, x_end = x_starts[level], x_starts[level + 1]
        y_first, y_end = y_starts[level], y_starts[level + 1]
        near_x = nearest(xs, x_first, x_end, (x1 + x2) / 2)
        near_y = nearest(ys, y_first, y_end, (y1 + y2) / 2)
        per_cell = shape_starts[level + 1] - shape_starts[level]
        for place in range(per_cell):
            width = shapes[shape_starts[level] + place, 0]
            height = shapes[shape_starts[level] + place, 1]
            areas = width * height + (x2 - x1) * (y2 - y1)
            across = overlap(xs[near_x], width, x1, x2)
            down = overlap(ys[near_y], height, y1, y2)
            best = max(best, across * down / (areas - across * down))
            needed = max(floor * _SLACK * areas / (1 + floor), 1e-300)
            if across * down < needed:
                continue
            left, top = near_x, near_y
            while left > x_first and overlap(xs[left - 1], width, x1, x2) * down >= needed:
                left -= 1
            while top > y_first and overlap(ys[top - 1], height, y1, y2) * across >= needed:
                top -= 1
            for y in range(top, y_end):
                row_overlap = overlap(ys[y], height, y1, y2)
                if y > near_y and row_overlap * across < needed:
                    break
                for x in range(left, x_end):
                    shared = overlap(xs[x], width, x1, x2) * row_overlap
                    if shared >= needed:
                        cell = (y - y_first) * (x_end - x_first) + x - x_first
                        found[count] = box_starts[level] + cell * per_cell + place
                        ious[count] = shared / (areas - shared)
                        count += 1
                    elif x > near_x:
                        break
    return count, best


@njit(cache=True, nogil=True)
def _best_free_box(
    grids: _Grids, target: Doubles, floor: float, owner: Indices, found: Indices, ious: Floats
) -> tuple[float, int]:
    """The IoU and index of the best box without an owner, looking ever further below `floor`."""
    while True:
        count, _ = _candidates(grids, target, floor, found, ious)
        best_iou, best_box = 0.0, -1
        for i in range(count):
            better = ious[i] > best_iou or (ious[i] == best_iou and found[i] < best_box)
            if better and owner[found[i]] < 0:
                best_iou, best_box = float(ious[i]), found[i]
        if floor == 0 or best_iou >= np.float32(floor):
            return best_iou, best_box
        floor = best_iou if best_box >= 0 else floor * 0.7 if floor > 1e-3 else 0.0


@njit(cache=True, nogil=True)
def _match_images(
    grids: _Grids, box_count: int, objects: Doubles, starts: Indices, threshold: np.float32
) -> tuple[Floats, Indices, Floats, Indices, Indices, Floats]:
    best_iou, best_box = np.zeros(len(objects), np.float32), np.zeros(len(objects), np.int64)
    first_iou = np.zeros(len(objects), np.float32)
    boxes, owners, pair_ious = [0][:0], [0][:0], [np.float32(0)][:0]  # empty, with numba's types
    # Scratch for one image at a time; -1 is "no owner".
    owner, claim = np.full(box_count, -1), np.zeros(box_count, np.float32)
    found, ious = np.empty(box_count, np.int64), np.empty(box_count, np.float32)
    for image in range(len(starts) - 1):
        own, first_pair = range(starts[image], starts[image + 1]), len(boxes)

        wishes = [(0.0, 0, 0)][:0]
        for index in own:
            _, peak = _candidates(grids, objects[index], 2.0, found, ious)
            iou, box = _best_free_box(grids, objects[index], peak, owner, found, ious)
            if box >= 0:
                best_iou[index], best_box[index] = iou, box
                wishes.append((-iou, index, box))
        heapq.heapify(wishes)
        while wishes:
            negated, index, box = heapq.heappop(wishes)
            if owner[box] < 0:
                owner[box], claim[box], first_iou[index] = index, np.inf, -negated
                boxes.append(box)
                continue
            iou, box = _best_free_box(grids, objects[index], -negated, owner, found, ious)
            if box >= 0:
                heapq.heappush(wishes, (-iou, index, box))

        for index in own:
            if best_iou[index] < threshold:
                continue
            count, _ = _candidates(grids, objects[index], float(threshold), found, ious)
            for i in range(count):
                if ious[i] >= threshold and ious[i] > claim[found[i]]:
                    if owner[found[i]] < 0:
                        boxes.append(found[i])
                    owner[found[i]], claim[found[i]] = index, ious[i]

        for pair in range(first_pair, len(boxes)):
            box = boxes[pair]
            owners.append(owner[box])
            pair_ious.append(first_iou[owner[box]] if claim[box] == np.inf else claim[box])
            owner[box], claim[box] = -1, 0
    return best_iou, best_box, first_iou, np.array(boxes), np.array(owners), np.array(pair_ious)
