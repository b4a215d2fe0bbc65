"""R-CNN: selective search, warps, region features, SVMs, box regression, and their training."""

from vision.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "detector": ["RegionDetector"],
        "search": ["Proposals", "selective_search"],
        "settings": ["FAST_RCNN", "RCNN", "RCNN_PRESETS", "Settings"],
        "training": ["train"],
    },
)
