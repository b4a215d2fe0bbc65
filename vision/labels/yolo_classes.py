"""The names that go with YOLO's class numbers."""

import posixpath
from dataclasses import dataclass, field

from vision.errors import InputError
from vision.labels.data_yaml import read_data_yaml
from vision.labels.draft import number
from vision.labels.files import Files, base_name, folder_of, suffix

_LIST_NAMES = ("classes.txt", "class_names.txt", "names.txt", "labels.txt", "obj.txt")


@dataclass(frozen=True)
class Classes:
    names: dict[int, str] = field(default_factory=dict)
    file: str = ""
    has_keypoints: bool = False

    def name_of(self, written: str) -> str:
        """The class that a row's first word stands for. Raises ValueError with the reason."""
        value = number(written)
        if value != value:  # not a number: some scripts write the name itself
            return written
        if value < 0 or not value.is_integer():
            raise ValueError(f"its class, {written}, is not a whole number from 0")
        if self.names and int(value) not in self.names:
            raise ValueError(f"class {int(value)} is not among those named in {self.file}")
        return self.names.get(int(value)) or str(int(value))


def is_class_file(path: str) -> bool:
    return base_name(path).lower() in _LIST_NAMES or suffix(path) in (".names", ".labels")


class ClassFiles:
    """Every `data.yaml`, `obj.names` and `classes.txt` among some files, read when first needed."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._by_folder: dict[str, Classes] = {}
        self._by_file: dict[str, Classes | None] = {}
        endings = (".yaml", ".yml", ".names", ".labels", *_LIST_NAMES)
        paths = [path for path in files.paths + files.nearby if path.lower().endswith(endings)]
        self._paths = [path for path in paths if is_class_file(path) or _is_yaml(path)]

    @property
    def exist(self) -> bool:
        return any(map(self._read, self._paths))

    def nearest(self, label_file: str) -> Classes:
        """The names that lie closest to a label file, as one zip may hold several data sets."""
        folder = folder_of(label_file)
        if folder not in self._by_folder:

            def distance(path: str) -> tuple[int, bool, int]:
                shared = posixpath.commonpath([folder, folder_of(path)])
                return -len(shared), not _is_yaml(path), path.count("/")

            found = filter(None, map(self._read, sorted(self._paths, key=distance)))
            closest = next(found, Classes())
            # A classes.txt beside the labels cannot say what data.yaml says about keypoints.
            poses = any(c and c.has_keypoints for c in map(self._read, self._paths))
            if poses and not _is_yaml(closest.file):
                closest = Classes(closest.names, closest.file, has_keypoints=True)
            self._by_folder[folder] = closest
        return self._by_folder[folder]

    def _read(self, path: str) -> Classes | None:
        if path not in self._by_file:
            read = _read_yaml if _is_yaml(path) else _read_list
            self._by_file[path] = read(self._files, path)
        return self._by_file[path]


def _is_yaml(path: str) -> bool:
    return suffix(path) in (".yaml", ".yml")


def _read_list(files: Files, path: str) -> Classes | None:
    names = [line.strip() for line in files.text(path).rstrip().splitlines()]
    numbered = [name.replace(":", " ", 1).split(maxsplit=1) for name in names]
    if len(names) > 1 and all(len(n) == 2 and n[0] == str(i) for i, n in enumerate(numbered)):
        names = [name for _, name in numbered]
    return Classes(dict(enumerate(names)), path) if names else None


def _read_yaml(files: Files, path: str) -> Classes | None:
    description = read_data_yaml(files, path)
    written = description.get("names")
    if not isinstance(written, list | dict):
        return None
    pairs = enumerate(written) if isinstance(written, list) else written.items()
    try:
        names = {int(index): str.strip(name) for index, name in pairs}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{files.describe(path)}: names must give a name to each number"
        ) from error
    return Classes(names, path, has_keypoints="kpt_shape" in description)
