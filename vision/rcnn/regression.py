"""Box regression: for each class, ridge regression from a region's features to its offsets."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge

from vision.boxes import Boxes
from vision.detection.coder import BoxCoder
from vision.rcnn.heads import Linear
from vision.rcnn.labelling import Overlaps


def train_regressors(
    features: NDArray[np.floating], regions: Boxes, overlaps: Overlaps, scale: float, penalty: float
) -> Linear:
    """Fit to `features` `[R, D]` times `scale`. The result gives four offsets for each class."""
    classes = overlaps.by_class.shape[1]
    weights = np.zeros((classes, 4, features.shape[1]), np.float32)
    biases = np.zeros((classes, 4), np.float32)
    owners = overlaps.regression_classes()
    for index in np.unique(owners[owners < classes]):
        rows = np.flatnonzero(owners == index)
        targets = BoxCoder().encode(overlaps.nearest[rows], regions[rows])
        ridge = Ridge(alpha=penalty).fit(features[rows].astype(np.float32) * scale, targets)
        weights[index], biases[index] = ridge.coef_ * scale, ridge.intercept_
    return Linear(weights.reshape(4 * classes, -1), biases.ravel())
