"""Saving a picture's objects and mask, and loading them from that file or a data set's labels."""

import base64
import json
from collections.abc import Mapping

import numpy as np

from vision import labels
from vision.boxes import rescale
from vision.errors import InputError
from vision.images import Size, encode_png
from vision.masks import ASPECT_TOLERANCE
from vision.picture import Objects, Picture

FORMAT = "vision-explorer-marks"
VERSION = 1


def mask_png(picture: Picture) -> bytes | None:
    """The mask as a black and white PNG at the picture's full size."""
    mask = picture.full_mask()
    return None if mask is None else encode_png(mask.astype(np.uint8) * np.uint8(255))


def save_marks(picture: Picture) -> bytes:
    objects, mask = picture.objects, mask_png(picture)
    rows = zip(objects.labels, objects.boxes.tolist(), objects.ignore.tolist(), strict=True)
    saved = {
        "format": FORMAT,
        "version": VERSION,
        "image": picture.name,
        "width": picture.size[1],
        "height": picture.size[0],
        "objects_origin": objects.origin,
        "objects": [
            {"label": label, "box": [round(corner, 3) for corner in box], "ignore": ignore}
            for label, box, ignore in rows
        ],
        "mask_origin": picture.mask_origin,
        "mask_png": mask and base64.b64encode(mask).decode(),
    }
    return json.dumps(saved, indent=1, ensure_ascii=False).encode()


def load_marks(picture: Picture, file: bytes, name: str) -> Picture:
    """Replace the objects and mask with those that `save_marks` wrote, at any size of the photo."""
    try:
        saved = json.loads(file)
        if saved["format"] != FORMAT:
            raise KeyError("format")
        if saved["version"] > VERSION:
            raise InputError(f"{name}: saved by a newer Vision Explorer; upgrade to open it")
        rows = saved["objects"]
        objects = Objects.of(
            np.array([row["box"] for row in rows], np.float32).reshape(len(rows), 4),
            [str(row["label"]) for row in rows],
            [bool(row["ignore"]) for row in rows],
            str(saved["objects_origin"]),
        )
        size = int(saved["height"]), int(saved["width"])
        mask = saved["mask_png"] and base64.b64decode(saved["mask_png"], validate=True)
        mask_origin = str(saved["mask_origin"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{name}: damaged, or not a file of saved objects and mask") from error
    boxes = objects.boxes
    if not (np.isfinite(boxes).all() and (boxes[:, 2:] > boxes[:, :2]).all()):
        raise InputError(f"{name}: a box is not [x1, y1, x2, y2] with x2 > x1 and y2 > y1")
    picture = picture.with_objects(_fitted(objects, size, picture, name))
    return picture.with_mask_file(mask, name, mask_origin) if mask else picture.with_mask(None)


def load_labels(
    picture: Picture, files: Mapping[str, bytes]
) -> tuple[Picture, tuple["labels.Problem", ...]]:
    """Take the objects from saved marks or from VOC, COCO or YOLO labels, given by file name.

    Among several images' labels, the picture's are found by its name. Also returns dropped rows.
    """
    for name, file in files.items():
        if name.lower().endswith(".json") and FORMAT.encode() in file:
            if len(files) > 1:
                raise InputError(f"{name}: load saved objects and mask alone, without other files")
            return load_marks(picture, file, name), ()
    found = labels.read_labels(files)
    stem = picture.stem.casefold()
    named = [index for index, name in enumerate(found.names) if name.casefold() == stem]
    if len(found) != 1 and len(named) != 1:
        raise InputError(
            f"{found.source}: {len(named) or 'none'} of its {len(found):,} images "
            f"{'are' if named else 'is'} named {picture.stem!r}, like this picture"
        )
    image = found[named[0] if named else 0]
    names = [found.class_names[index] for index in image.classes]
    origin = f"from {found.source}" if named else f"from the labels of {image.name}"
    objects = Objects.of(image.boxes, names, image.ignore, origin)
    return picture.with_objects(_fitted(objects, image.size, picture, found.source)), found.problems


def _fitted(objects: Objects, size: Size | None, picture: Picture, name: str) -> Objects:
    """Carry objects marked at `size`, or in fractions if that is None, onto the picture."""
    if size is not None:
        (height, width), (own_height, own_width) = size, picture.size
        if min(size) < 1 or abs(width * own_height / (height * own_width) - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"{name}: made for a picture of {width}x{height} px, "
                f"but {picture.name} is {own_width}x{own_height}"
            )
    boxes = rescale(objects.boxes, size or (1, 1), picture.size)
    return Objects(boxes, objects.labels, objects.ignore, objects.origin)
