"""Read labels without being told their format."""

import os
from collections.abc import Mapping

import numpy as np

from vision.errors import InputError
from vision.labels.coco import read_coco
from vision.labels.draft import Draft, finish
from vision.labels.files import Files, open_files
from vision.labels.label_set import LabelSet
from vision.labels.pictures import Pictures
from vision.labels.voc import read_voc
from vision.labels.yolo import read_yolo


def read_labels(
    source: str | os.PathLike[str] | Mapping[str, bytes], voc_first_pixel: int = 1
) -> LabelSet:
    """Read labels from a file, folder or zip, or from uploads given as contents by file name.

    Rows that cannot be used are dropped and listed in `problems`. A file that cannot be read, or
    could be read in two ways, raises `InputError`.
    """
    files = open_files(source)
    pictures = Pictures(files)
    found = read_coco(files, pictures), read_voc(files, pictures, voc_first_pixel)
    drafts = [draft for draft in found if draft]
    try:
        drafts += filter(None, [read_yolo(files, pictures)])
    except InputError:
        if not drafts:  # beside good labels, text files in some other layout are not labels
            raise
    if not drafts:
        raise InputError(
            f"{files.name}: no labels found; the formats that can be read are "
            "VOC (.xml), COCO (.json) and YOLO (.txt)"
        )
    return finish(_complete_one(drafts, files), files)


def _complete_one(drafts: list[Draft], files: Files) -> Draft:
    """Of a set saved in several formats, the first that leaves no labelled image out."""
    if len(drafts) == 1:
        return drafts[0]
    labelled = {draft.entries[index].name for draft in drafts for index in np.unique(draft.image)}
    for draft in drafts:
        if labelled <= {draft.entries[index].name for index in np.unique(draft.image)}:
            return draft
    examples = " and ".join(f"{draft.format} ({draft.entries[0].file})" for draft in drafts)
    raise InputError(
        f"{files.name}: holds {examples} labels for different images; give one format at a time"
    )
