"""PASCAL VOC: one XML file per image."""

import math
from xml.etree import ElementTree

import numpy as np

from vision.errors import InputError
from vision.labels.draft import Draft, Entry, is_yes, number, stated_size
from vision.labels.files import Files, folder_of, stem
from vision.labels.label_set import Problem
from vision.labels.pictures import Pictures

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(files: Files, pictures: Pictures, first_pixel: int = 1) -> Draft | None:
    """Read every `<annotation>` file, or return None if there is none.

    VOC numbers pixels from 1 and includes both ends, so 1 comes off `xmin` and `ymin`.
    """
    entries: list[Entry] = []
    images, rows, boxes, labels, difficult, problems = [], [], [], [], [], []
    for path in files.with_suffix(".xml"):
        root = _parse(files, path)
        if root.tag != "annotation":
            continue
        for row, element in enumerate(root.findall("object"), start=1):
            # Only direct children count: parts and attributes have names and boxes of their own.
            label, box = (element.findtext("name") or "").strip(), element.find("bndbox")
            if not label or box is None:
                problems.append(Problem(path, row, f"no <{'bndbox' if label else 'name'}>"))
                continue
            images.append(len(entries))
            rows.append(row)
            boxes.append([number(box.findtext(corner)) for corner in _CORNERS])
            labels.append(label)
            difficult.append(is_yes(element.findtext("difficult")))
        entries.append(_entry(root, path, pictures))
    if not entries:
        return None
    return Draft(
        format="VOC",
        entries=entries,
        image=np.array(images, dtype=np.int64),
        row=np.array(rows, dtype=np.int64),
        boxes=np.array(boxes, dtype=np.float64).reshape(-1, 4) - [first_pixel, first_pixel, 0, 0],
        labels=labels,
        difficult=np.array(difficult, dtype=bool),
        crowd=np.zeros(len(labels), dtype=bool),
        problems=problems,
    )


def _parse(files: Files, path: str) -> ElementTree.Element:
    data = files.read(path)
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{files.describe(path)}: cut off or not valid XML ({error})") from error
    if root.tag.startswith("{"):
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root


def _entry(root: ElementTree.Element, path: str, pictures: Pictures) -> Entry:
    # Files get renamed in pairs while <filename> stays behind, so the XML's own name goes first.
    picture = pictures.find(path)
    if picture is None and (written := (root.findtext("filename") or "").strip()):
        picture = pictures.find(f"{folder_of(path)}/{written}")
    size = root.find("size")
    sides = [math.nan if size is None else number(size.findtext(s)) for s in ("height", "width")]
    return Entry(stem(picture or path), path, picture, stated_size(*sides))
