"""What R-CNN and SSD share: the result type, the box coder, NMS and VOC's average precision."""

from vision.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "coder": ["BoxCoder"],
        "evaluation": ["ClassScore", "Evaluation", "evaluate", "score_detections"],
        "result": ["Detections", "Detector"],
        "suppression": ["Selection", "Suppression", "nms", "select_detections"],
    },
)
