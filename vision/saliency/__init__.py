"""F3Net, its losses, and the metrics of salient object detection."""

from vision.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "losses": [
            "bce_loss",
            "iou_loss",
            "pixel_weights",
            "ppa_loss",
            "released_ppa_loss",
            "wbce_loss",
            "wiou_loss",
        ],
        "metrics": ["score_map", "summarise"],
        "model": ["open_saliency_model"],
    },
)
