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
_IMAGE_WORDS = {"image", "images", "img", "imgs", "im", "jpegimages", "photo", "photos", "rgb"}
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
    files = [file for file in files if not _words(file, folder) & _HELD_OUT_WORDS] or files
    masks = {f for f in files if _words(f, folder) & _MASK_WORDS or _MASK_ENDING.search(f.stem)}
    masks = masks or {file for file in files if file.suffix.lower() == ".png"}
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


def _split_words(name: str) -> list[str]:
    return re.split(r"[ _.-]+", name.lower())


def _words(file: Path, root: Path) -> set[str]:
    """The words in the names of the folders between `root` and `file`."""
    return {word for part in file.relative_to(root).parts[:-1] for word in _split_words(part)}


def _key(file: Path, root: Path) -> str:
    """A file's place under `root`, without its extension or folders that only name its role."""
    roles = _MASK_WORDS | _IMAGE_WORDS
    folders = [p for p in file.relative_to(root).parts[:-1] if not roles & set(_split_words(p))]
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
