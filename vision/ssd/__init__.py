"""SSD: default boxes, matching, hard-negative mining, the detector, and audits of coverage."""

from vision.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "config": ["BoxConfig", "Level", "PRESETS", "Sizes"],
        "config_file": ["load_config", "config_to_json"],
        "coverage": ["Audit", "audit"],
        "fitting": ["Fit", "fit_boxes"],
        "loss": ["make_targets", "mine_negatives", "multibox_loss"],
        "layout": ["DefaultBoxes", "default_boxes"],
        "matching": ["Match", "match"],
    },
)
