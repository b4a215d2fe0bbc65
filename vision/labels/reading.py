"""Read labels without being told their format."""

import os
from collections.abc import Mapping

from vision.errors import InputError
from vision.labels.draft import finish
from vision.labels.files import open_files
from vision.labels.label_set import LabelSet
from vision.labels.pictures import Pictures
from vision.labels.voc import read_voc


def read_labels(
    source: str | os.PathLike[str] | Mapping[str, bytes], voc_first_pixel: int = 1
) -> LabelSet:
    """Read labels from a file, folder or zip, or from uploads given as contents by file name."""
    files = open_files(source)
    draft = read_voc(files, Pictures(files), voc_first_pixel)
    if draft is None:
        raise InputError(f"{files.name}: no labels found; VOC (.xml) can be read")
    return finish(draft, files)
