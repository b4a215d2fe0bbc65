"""SSD's pass over a picture, run once and shared by every setting of the mining page."""

from typing import TYPE_CHECKING

from vision.model_folder import ModelFolder
from vision.picture import Picture
from vision.progress import Progress
from vision.ui.cache import cached

if TYPE_CHECKING:
    from vision.ssd.detector import SSDDetector
    from vision.ssd.network import Prediction


@cached(entries=1)
def _detector(folder: ModelFolder, progress: Progress) -> "SSDDetector":
    progress(0.1, "Loading SSD")
    from vision.ssd.detector import load_detector

    return load_detector(folder, progress)


@cached(entries=16)
def predictions_of(
    picture: Picture, folder: ModelFolder, progress: Progress
) -> "dict[str, Prediction]":
    """What the untrained, early and final model each say of every default box."""
    detector = _detector(folder, progress)
    progress(0.7, "Scoring every default box")
    return detector.predict(picture.pixels)
