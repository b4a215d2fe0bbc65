"""Which images a data set keeps for training, validation and testing."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vision.labels.data_yaml import read_data_yaml
from vision.labels.files import Files, folder_of, stem
from vision.labels.pictures import place

_WORD = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation)?(?![a-z])")


def split_in(name: str) -> str | None:
    """The split that a name like `valid`, `train2017` or `instances_val.json` speaks of."""
    words = _WORD.findall(name.lower())
    return words[-1] if words else None


def is_image_list(path: str) -> bool:
    """Whether a text file is named like Darknet's `train.txt`."""
    return _WORD.fullmatch(stem(path).lower().rstrip("0123456789")) is not None


def find_splits(files: Files, paths: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """Each split's images, `[I]`, given a path for each. Lists of images outrank folders' names."""
    splits: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(paths), dtype=bool))
    lists = _image_lists(files)
    if lists:
        places = [place(path) for path in paths]
        by_stem = defaultdict(list)
        for index, where in enumerate(places):
            by_stem[where[-1]].append(index)
        for name, entry in lists:
            where = place(entry)
            if candidates := by_stem.get(where[-1]):
                splits[name][max(candidates, key=lambda i: len({*places[i]} & {*where}))] = True
    listed = set(splits)
    declared = _declared_folders(files)
    by_folder = {
        folder: split_in(folder) or declared.get(place(f"{folder}/x")[-2:-1])
        for folder in set(map(folder_of, paths))
    }
    unlisted = ~np.any([np.zeros(len(paths), dtype=bool), *splits.values()], axis=0)
    for index in np.flatnonzero(unlisted).tolist():
        found = by_folder[folder_of(paths[index])]
        if found and found not in listed:
            splits[found][index] = True
    return dict(splits)


def _declared_folders(files: Files) -> dict[tuple[str, ...], str]:
    """Splits by their folder's own name, from data.yaml. The rest of its paths are often stale."""
    declared: dict[tuple[str, ...], str] = {}
    for path in files.with_suffix(".yaml", ".yml"):
        description = read_data_yaml(files, path)
        for name in ("train", "val", "test"):
            folders = description.get(name) or []
            for folder in folders if isinstance(folders, list) else [folders]:
                if isinstance(folder, str):
                    declared.setdefault(place(f"{folder}/x")[-2:-1], name)
    return declared


def _image_lists(files: Files) -> list[tuple[str, str]]:
    """(split, image path) for every line of VOC's `ImageSets/Main` and of Darknet's lists."""
    lists = files.with_suffix(".txt") + [p for p in files.nearby if p.endswith(".txt")]
    entries = []
    for path in lists:
        folder = folder_of(path)
        in_voc = folder.lower().endswith(("imagesets/main", "imagesets"))
        if not in_voc and ("imagesets/" in folder.lower() or not is_image_list(path)):
            continue
        name = split_in(stem(path)) or stem(path)
        for line in files.text(path).splitlines():
            # A list for one class names the whole split, with a flag after each image.
            if entry := re.sub(r"\s+(-1|0|1)$" if "_" in stem(path) else "$^", "", line.strip()):
                entries.append((name, f"{folder}/{entry}"))
    return entries
