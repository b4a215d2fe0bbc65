"""One linear SVM per class, with hard-negative mining."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from vision.boxes import Floats
from vision.progress import Progress, silent
from vision.rcnn.heads import Linear
from vision.rcnn.labelling import NEGATIVE, POSITIVE
from vision.rcnn.settings import EASY_MARGIN, HARD_MARGIN

_POSITIVE_WEIGHT = 2
_BIAS_SCALE = 10  # liblinear penalises the bias as it does a weight; this makes that slight
_REFIT_AFTER = 2000  # new hard negatives
_CHUNK = 2048
_PASSES = 2


def train_svms(
    features: NDArray[np.floating],
    roles: NDArray[np.int8],
    scale: float,
    c: float,
    progress: Progress = silent,
) -> Linear:
    """Fit to `features` `[R, D]` times `scale`, where `roles` `[R, C]` gives each row's part.

    The negatives are too many to hold at once. Each class keeps a working set: it adds those that
    its SVM gets wrong or nearly so, refits, and evicts those that have become easy.
    """
    count, classes = roles.shape
    weights = np.zeros((classes, features.shape[1]), np.float32)
    biases = np.zeros(classes, np.float32)
    working = np.zeros((classes, count), bool)
    added = np.zeros(classes, int)  # since the last fit

    def refit(index: int) -> None:
        rows = np.flatnonzero(working[index] | (roles[:, index] == POSITIVE))
        examples, signs = features[rows].astype(np.float64) * scale, roles[rows, index]
        weight, biases[index] = _fit(examples, signs, c)
        weights[index], added[index] = weight * scale, 0
        working[index, rows[examples @ weight + biases[index] < EASY_MARGIN]] = False

    starts = list(range(0, count, _CHUNK)) * _PASSES
    for step, start in enumerate(starts):
        rows = slice(start, start + _CHUNK)
        margins = features[rows].astype(np.float32) @ weights.T + biases
        hard = ((margins > HARD_MARGIN) & (roles[rows] == NEGATIVE)).T & ~working[:, rows]
        working[:, rows] |= hard
        added += hard.sum(axis=1)
        enough = 1 if step in (0, len(starts) - 1) else _REFIT_AFTER
        for index in np.flatnonzero(added >= enough).tolist():
            refit(index)
        progress((step + 1) / len(starts), "Mining hard negatives for the SVMs")
    return Linear(weights, biases)


def _fit(examples: NDArray[np.float64], signs: NDArray[np.int8], c: float) -> tuple[Floats, float]:
    svm = LinearSVC(
        C=c,
        loss="hinge",
        class_weight={POSITIVE: _POSITIVE_WEIGHT},
        intercept_scaling=_BIAS_SCALE,
        tol=0.03,
        random_state=0,
    )
    # On features that separate nothing the solver runs out of steps, and the scores will say so.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(examples, signs)
    return svm.coef_[0], svm.intercept_[0]
