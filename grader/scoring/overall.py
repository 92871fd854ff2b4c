"""The metrics that need no threshold."""

from grader.scoring.calibration import brier, log_loss, miscalibration
from grader.scoring.ranking import Ranking


def overall(ranking: Ranking) -> dict[str, float]:
    """Those of ranking are left out where the rows hold one class."""
    numbers = {"n": ranking.n, "default_rate": ranking.default_rate}
    if ranking.has_both_classes:
        numbers |= {"auc": ranking.auc, "gini": ranking.gini, "average_precision": ranking.average_precision}
    return numbers | {
        "brier": brier(ranking.labels, ranking.probabilities),
        "log_loss": log_loss(ranking.labels, ranking.probabilities),
        "miscalibration": miscalibration(ranking),
    }
