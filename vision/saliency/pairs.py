"""Finding which mask belongs to which picture, in the folder layouts that data sets come in."""

import re
from dataclasses import dataclass
from pathlib import Path

from vision.errors import InputError
from vision.images import list_images

Pair = tuple[Path, Path]  # a picture and its mask

_MASK_WORDS = {
    "mask", "masks", "gt", "gts", "groundtruth", "truth", "label", "labels", "annotation",
    "annotations", "segmentation", "segmentations", "alpha", "matte", "mattes",
}  # fmt: skip
_ROLE_WORDS = _MASK_WORDS | {"image", "images", "img", "imgs", "im", "photo", "photos", "rgb"}
_MASK_ENDING = re.compile(r"[ _.-](mask|gt|label|seg|segmentation|alpha|matte)$", re.IGNORECASE)
_HELD_OUT_WORDS = {"val", "valid", "validation", "test", "testing", "te"}


@dataclass(frozen=True)
class Pairing:
    """Pictures (photos or predicted maps) with their masks, and the files left over."""

    pairs: list[Pair]
    unpaired: list[Path]


def pair_files(pictures: Path, masks: Path) -> Pairing:
    """Pair two files, or the files of two folders by name, whatever their extensions."""
    for path in (pictures, masks):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if pictures.is_dir() != masks.is_dir():
        raise InputError(f"{pictures} and {masks}: give two files or two folders")
    if not pictures.is_dir():
        return Pairing([(pictures, masks)], [])
    pairing = _pair(
        [(_key(file, pictures), file) for file in list_images([pictures])],
        [(_key(file, masks), file) for file in list_images([masks])],
    )
    if not pairing.pairs:
        raise InputError(f"{pictures} and {masks}: no picture has the same name in both")
    return pairing


def find_training_pairs(folder: Path) -> Pairing:
    """Photos and masks under `folder`, told apart by their folders' or their own names.

    Reads `images/` with `masks/`, `DUTS-TR-Image/` with `DUTS-TR-Mask/` and their like at any
    depth, `a.jpg` beside `a_mask.png`, and `a.jpg` beside `a.png`. Validation and test folders
    are left out wherever there is anything else.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    files = list_images([folder])
    files = [
        file
        for file in files
        if not any(_words(part) & _HELD_OUT_WORDS for part in _folders(file, folder))
    ] or files
    masks = (
        {file for file in files if _is_in_mask_folder(file, folder)}
        or {file for file in files if _MASK_ENDING.search(file.stem)}
        or {file for file in files if file.suffix.lower() == ".png"}
    )
    pairing = _pair(
        [(_key(file, folder), file) for file in files if file not in masks],
        [(_key(file, folder), file) for file in files if file in masks],
    )
    if not pairing.pairs:
        raise InputError(
            f"{folder}: found no photos with masks; put them in images/ and masks/ under the same "
            "names, or name each mask like its photo with _mask added"
        )
    return pairing


def _words(name: str) -> set[str]:
    """The words of `DUTS-TR-Mask`, `train_masks` or `TrainMasks`, in lower case."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)}


def _folders(file: Path, root: Path) -> tuple[str, ...]:
    return file.relative_to(root).parts[:-1]


def _is_in_mask_folder(file: Path, root: Path) -> bool:
    """The nearest folder that names a role decides: `face_masks/images/` holds photos."""
    roles = [words for part in _folders(file, root) if (words := _words(part) & _ROLE_WORDS)]
    return bool(roles and roles[-1] & _MASK_WORDS)


def _key(file: Path, root: Path) -> str:
    """A file's place under `root`, without its extension or folders that name its role."""
    folders = [part for part in _folders(file, root) if not _words(part) & _ROLE_WORDS]
    return "/".join([*folders, _MASK_ENDING.sub("", file.stem)])


def _pair(pictures: list[tuple[str, Path]], masks: list[tuple[str, Path]]) -> Pairing:
    picture_of, mask_of = _unique(pictures), _unique(masks)
    pairs = [(file, mask_of[key]) for key, file in picture_of.items() if key in mask_of]
    unpaired = [file for key, file in picture_of.items() if key not in mask_of]
    unpaired += [file for key, file in mask_of.items() if key not in picture_of]
    return Pairing(pairs, unpaired)


def _unique(files: list[tuple[str, Path]]) -> dict[str, Path]:
    file_of: dict[str, Path] = {}
    for key, file in files:
        if file_of.setdefault(key, file) != file:
            raise InputError(f"{file_of[key]} and {file}: two files of one name; keep only one")
    return file_of
