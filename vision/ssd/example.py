"""A made-up data set with many small objects, for the coverage page to open on."""

from functools import cache

import numpy as np

from vision.boxes import clip, from_centres
from vision.labels.label_set import ImageLabels, LabelSet

_FRAME = (1080, 1920)
# Typical width and height in the frame's pixels, and objects per frame.
_CLASSES = {
    "bus": ((420, 230), 0.6),
    "car": ((190, 110), 3.5),
    "cyclist": ((70, 120), 1.0),
    "lamp post": ((35, 400), 0.7),
    "person": ((45, 115), 4.0),
    "traffic sign": ((42, 44), 1.2),
}


@cache
def made_up_street(images: int = 300) -> LabelSet:
    """Random boxes of the sizes that a street camera might see. There are no pictures."""
    random = np.random.default_rng(0)
    typical = np.array([side for side, _ in _CLASSES.values()])
    rates = [rate for _, rate in _CLASSES.values()]
    frames = []
    for number in range(images):
        classes = np.repeat(np.arange(len(rates)), random.poisson(rates))
        nearness = random.lognormal(0, 0.5, (len(classes), 1))
        side = typical[classes] * nearness * random.lognormal(0, 0.15, (len(classes), 2))
        centre = random.uniform((0.03, 0.3), (0.97, 0.9), side.shape) * _FRAME[::-1]
        boxes, no = clip(from_centres(centre, side), _FRAME), np.zeros(len(classes), dtype=bool)
        frames.append(ImageLabels(f"made-up {number + 1:03}", _FRAME, boxes, classes, no, no))
    return LabelSet.from_images("a made-up street camera", tuple(_CLASSES), frames)
