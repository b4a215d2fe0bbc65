"""COCO: one JSON file per split, listing images, categories and annotations."""

import codecs
import json
import math
import re
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from vision.errors import InputError
from vision.labels.draft import Draft, Entry, is_yes, looks_like_corners, number, stated_size
from vision.labels.files import Files, base_name, folder_of, stem
from vision.labels.label_set import Problem
from vision.labels.pictures import Pictures
from vision.labels.splits import split_in

_Id = int | float | str | None
_Flag = int | float | str | bool | None
_KEYS = ("images", "annotations", "categories")
_NO_BOX = [math.nan] * 4


# Only the fields named here are built, so masks, which are most of a file, cost almost nothing.
class _Image(msgspec.Struct, gc=False):
    id: _Id = None
    file_name: str | None = None
    coco_url: str | None = None  # all that LVIS gives
    width: float | str | None = None
    height: float | str | None = None


class _Category(msgspec.Struct, gc=False):
    id: _Id = None
    name: str | int | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id = None
    category_id: _Id = None
    bbox: Any = None
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    iscrowd: _Flag = 0
    ignore: _Flag = 0


class _Document(msgspec.Struct):
    images: list[_Image] | None = None
    annotations: list[_Annotation] | None = None
    categories: list[_Category] | None = None


def read_coco(files: Files, pictures: Pictures) -> Draft | None:
    """Read every COCO file, or return None if there is none."""
    paths = files.with_suffix(".json")
    # COCO's own download describes the same images again with captions and keypoints.
    has_instances = {folder_of(p) for p in paths if base_name(p).startswith("instances_")}
    others = ("captions_", "person_keypoints_", "panoptic_", "stuff_")
    drafts = []
    for path in paths:
        if folder_of(path) in has_instances and base_name(path).startswith(others):
            continue
        document = _parse(files, path)
        if document and document.images and document.annotations is not None:
            drafts.append(_draft(document, files, path, pictures))
    if len(drafts) > 1:
        _refuse_repeats(drafts, files)
    return Draft.joined(drafts) if drafts else None


def _parse(files: Files, path: str) -> _Document | None:
    data = files.read(path)
    keys = (f'"{key}"'.encode(code) for code in ("utf-8", "utf-16-le") for key in _KEYS)
    is_expected = files.paths == [path] or re.search("annotation|instances|coco", base_name(path))
    if not is_expected and not any(key in data for key in keys):
        return None  # whether or not it is valid, it is not about labels
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    try:
        try:
            return msgspec.json.decode(memoryview(data)[start:], type=_Document)
        except msgspec.DecodeError as error:
            if "malformed" not in str(error):
                raise
            # Python's own writer leaves NaN in its JSON, which only Python's own reader takes.
            return msgspec.json.decode(msgspec.json.encode(json.loads(data)), type=_Document)
    except msgspec.ValidationError as error:
        if "- at" not in str(error):
            return None  # valid JSON of another kind, such as a list
        raise InputError(f"{files.describe(path)}: not laid out as COCO ({error})") from error
    except UnicodeDecodeError:
        raise InputError(f"{files.describe(path)}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = f"incomplete or not valid JSON ({error})"
        raise InputError(f"{files.describe(path)}: {cause}") from error


def _draft(document: _Document, files: Files, path: str, pictures: Pictures) -> Draft:
    images, rows, name = document.images or [], document.annotations or [], files.describe(path)
    index_of = _by_id([(image.id, i) for i, image in enumerate(images)], "images", name)
    named = [(c.id, str(c.id if c.name is None else c.name)) for c in document.categories or []]
    named = named or [(i, str(i)) for i in {row.category_id for row in rows} - {None}]
    label_of = _by_id([(i, label.strip()) for i, label in named], "categories", name)

    image = np.array([index_of.get(row.image_id, -1) for row in rows], dtype=np.int64)
    labels = [label_of.get(row.category_id, "") for row in rows]
    usable = (image >= 0) & np.fromiter(map(bool, labels), bool, len(labels))
    problems = []
    for index in np.flatnonzero(~usable).tolist():
        field = "image_id" if image[index] < 0 else "category_id"
        reason = f"its {field}, {getattr(rows[index], field)!r}, is not listed or has no name"
        problems.append(Problem(path, index + 1, reason))
    if problems:
        rows = [row for row, kept in zip(rows, usable, strict=True) if kept]
        image, labels = image[usable], [labels[index] for index in np.flatnonzero(usable)]

    split = split_in(base_name(path))
    entries = [_entry(record, path, split, pictures) for record in images]
    written = _written_boxes(rows)
    boxes = np.hstack([written[:, :2], written[:, :2] + written[:, 2:]])
    limits = np.array([entry.size or (math.inf, math.inf) for entry in entries])[image, ::-1]
    if looks_like_corners(written, boxes, limits):
        raise InputError(f"{name}: bbox looks like two corners; COCO needs x, y, width, height")
    return Draft(
        format="COCO",
        entries=entries,
        image=image,
        row=np.flatnonzero(usable) + 1,
        boxes=boxes,
        labels=labels,
        difficult=np.array([bool(r.ignore) and is_yes(r.ignore) for r in rows], dtype=bool),
        crowd=np.array([bool(r.iscrowd) and is_yes(r.iscrowd) for r in rows], dtype=bool),
        problems=problems,
    )


def _by_id(pairs: list[tuple[_Id, Any]], kind: str, name: str) -> dict[_Id, Any]:
    """A table in which 7 and "7" find the same record."""
    table: dict[_Id, Any] = {}
    for key, value in pairs:
        if table.setdefault(key, value) != value:
            raise InputError(f"{name}: two {kind} have the id {key!r}, so their boxes are mixed up")
    for key, value in pairs:
        is_digits = isinstance(key, str) and key.isdecimal() and len(key) < 100
        table.setdefault(int(str(key)) if is_digits else str(key), value)
    return table


def _entry(record: _Image, path: str, split: str | None, pictures: Pictures) -> Entry:
    written = record.file_name or record.coco_url or str(record.id)
    where = "/".join(filter(None, [folder_of(path), split, written.replace("\\", "/")]))
    size = stated_size(number(record.height), number(record.width))
    # The file's own name outranks the folders in `file_name`, which may date from before a split.
    told = f"{split}/{base_name(written)}" if split else where
    return Entry(stem(written), path, pictures.find(where), size, told)


def _written_boxes(rows: list[_Annotation]) -> NDArray[np.float64]:
    """`[N, 4]` as x, y, width, height, with NaN where a row has no such box."""
    try:
        return np.array([row.bbox for row in rows], dtype=np.float64).reshape(len(rows), 4)
    except (ValueError, TypeError, OverflowError):
        return np.array([_written_box(row) for row in rows], dtype=np.float64)


def _written_box(row: _Annotation) -> list[float]:
    if isinstance(row.bbox, list) and len(row.bbox) == 4:
        return [number(value) for value in row.bbox]
    if row.bbox:
        return _NO_BOX
    try:
        points = np.hstack(msgspec.json.decode(row.segmentation)).astype(float).reshape(-1, 2)
        return [*points.min(axis=0), *np.ptp(points, axis=0)]
    except (ValueError, TypeError):  # no outline either, or a run-length mask
        return _NO_BOX


def _refuse_repeats(drafts: list[Draft], files: Files) -> None:
    """Files such as `all.json` beside `train.json` would count their objects twice."""
    first_file: dict[object, str] = {}
    for entry in (entry for draft in drafts for entry in draft.entries):
        other = first_file.setdefault(
            entry.picture or (folder_of(entry.file), entry.name), entry.file
        )
        if other == entry.file:
            continue
        splits = {split_in(base_name(other)), split_in(base_name(entry.file))}
        if entry.picture or len(splits & {"train", "val", "test"}) < 2:
            raise InputError(
                f"{files.name}: {other} and {entry.file} both label {entry.name!r}; "
                "give only one of them"
            )
