"""Confidence intervals for the difference between two models scored on the same images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Interval:
    """A mean difference with its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def within_noise(self) -> bool:
        """Whether no difference at all is a plausible truth."""
        return self.low <= 0 <= self.high


def paired_interval(differences: NDArray[np.float64]) -> Interval | None:
    """Student's interval for differences `[images]` or `[seeds, images]`; None under two images.

    With several seeds, the variance between seeds is added to that between images, and the degrees
    of freedom are Welch and Satterthwaite's. Images where a metric is undefined are left out.
    """
    from scipy.special import stdtrit  # slow to import, and most scoring never compares

    table = np.atleast_2d(differences)
    table = table[:, ~np.isnan(table).any(0)]
    if table.shape[1] < 2:
        return None
    sources = [means for means in (table.mean(0), table.mean(1)) if len(means) > 1]
    variances = np.array([means.var(ddof=1) / len(means) for means in sources])
    mean, margin = float(table.mean()), 0.0
    if variances.any():
        freedoms = np.array([len(means) - 1 for means in sources])
        freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return Interval(mean, mean - margin, mean + margin)
