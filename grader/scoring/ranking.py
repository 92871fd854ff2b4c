"""Rows in the order of their probability: the counts at any threshold, the curves and their areas."""

import numpy as np
from numpy.typing import ArrayLike

from grader.scoring.rates import Confusion, Floats


class Ranking:
    """Labels (1 is a default) and probabilities, sorted once. Equal probabilities make one level."""

    def __init__(self, labels: ArrayLike, probabilities: ArrayLike) -> None:
        self.labels = np.asarray(labels, np.float64)
        self.probabilities = np.asarray(probabilities, np.float64)
        self.levels, self.level_of, sizes = np.unique(
            self.probabilities, return_inverse=True, return_counts=True
        )
        self.sizes = sizes.astype(np.float64)
        self.defaults_at = np.bincount(self.level_of, self.labels).astype(np.float64)
        self.good_at = self.sizes - self.defaults_at
        self.n = len(self.labels)
        self.defaults = int(self.labels.sum())
        self.good = self.n - self.defaults
        # Entry k flags level k and all above it: the first flags everyone, and the last no one.
        tp, fp = (np.append(np.cumsum(at[::-1])[::-1], 0) for at in (self.defaults_at, self.good_at))
        self.sweep = Confusion.of(tp, fp, self.defaults, self.good)

    @property
    def default_rate(self) -> float:
        return self.defaults / self.n

    @property
    def has_both_classes(self) -> bool:
        return self.defaults > 0 and self.good > 0

    def at(self, threshold: ArrayLike, inclusive: bool = False) -> Confusion:
        """The counts on flagging p > threshold, or p >= threshold if `inclusive`."""
        first = np.searchsorted(self.levels, np.asarray(threshold), side="left" if inclusive else "right")
        return Confusion.of(self.sweep.tp[first], self.sweep.fp[first], self.defaults, self.good)

    def thresholds_between(self, low: float, high: float) -> Floats:
        """Thresholds that between them give every decision that one from `low` to `high` can give."""
        return np.concatenate([[low, high], self.levels[(self.levels > low) & (self.levels < high)]])

    def placements(self) -> tuple[Floats, Floats]:
        """For each default, the share of good clients below it; for each of those, of defaults above."""
        good_below = (self.good - self.sweep.fp[1:] - self.good_at / 2) / self.good
        defaults_above = (self.sweep.tp[1:] + self.defaults_at / 2) / self.defaults
        default = self.labels == 1
        return good_below[self.level_of[default]], defaults_above[self.level_of[~default]]

    @property
    def auc(self) -> float:
        """The share of (default, good client) pairs in the right order. Ties count half."""
        ordered = (self.good_at * (self.sweep.tp[1:] + self.defaults_at / 2)).sum()
        return float(ordered) / (self.defaults * self.good)

    @property
    def gini(self) -> float:
        return 2 * self.auc - 1

    @property
    def average_precision(self) -> float:
        return float((self.defaults_at * self.sweep.precision[:-1]).sum()) / self.defaults

    @property
    def precision_recall_area(self) -> float:
        """By trapezoids, which is what many mean by PR AUC."""
        recall, precision = self.precision_recall()
        return float(np.trapezoid(np.append(1, precision), np.append(0, recall)))

    def roc(self) -> tuple[Floats, Floats]:
        """False positive rate and recall, from flagging no one to flagging everyone."""
        return self.sweep.fpr[::-1], self.sweep.recall[::-1]

    def precision_recall(self) -> tuple[Floats, Floats]:
        """Recall and precision, from the highest level down. It ends at the default rate."""
        return self.sweep.recall[-2::-1], self.sweep.precision[-2::-1]
