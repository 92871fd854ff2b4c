"""Two models on the same rows: the difference between them, and how much of it may be luck."""

from dataclasses import dataclass
from statistics import NormalDist

from grader.scoring.ranking import Ranking


@dataclass(frozen=True)
class Shortfall:
    """By how much a model is worse than another, and the standard error of that."""

    value: float
    error: float

    def exceeds(self, margin: float, significance: float) -> bool:
        """A one-sided test that the true shortfall is over `margin`."""
        return self.value - margin > NormalDist().inv_cdf(1 - significance) * self.error + 1e-12


def brier_shortfall(model: Ranking) -> Shortfall:
    """Against the constant model. Needs two rows."""
    excess = (model.probabilities - model.labels) ** 2 - (model.default_rate - model.labels) ** 2
    return Shortfall(float(excess.mean()), float(excess.std(ddof=1) / model.n**0.5))


def auc_shortfall(model: Ranking, reference: Ranking) -> Shortfall:
    """With DeLong's variance. Needs two rows of each class."""
    gaps = [ours - theirs for ours, theirs in zip(reference.placements(), model.placements(), strict=True)]
    return Shortfall(float(gaps[0].mean()), float(sum(gap.var(ddof=1) / len(gap) for gap in gaps) ** 0.5))
