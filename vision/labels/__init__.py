"""Object labels in the VOC, COCO and YOLO formats, from a file, folder or zip, as one type."""

from vision.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {"label_set": ["ImageLabels", "LabelSet", "Problem"], "reading": ["read_labels"]},
)
