"""All that can be said of one set of predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

from grader.scoring import calibration
from grader.scoring.calibration import Bin, Murphy
from grader.scoring.ranking import Ranking


def overall(ranking: Ranking) -> dict[str, float]:
    """The metrics that need no threshold. Those of ranking are left out where the rows hold one class."""
    numbers = {"n": ranking.n, "default_rate": ranking.default_rate}
    if ranking.has_both_classes:
        numbers |= {"auc": ranking.auc, "gini": ranking.gini, "average_precision": ranking.average_precision}
    return numbers | {
        "brier": calibration.brier(ranking.labels, ranking.probabilities),
        "log_loss": calibration.log_loss(ranking.labels, ranking.probabilities),
        "miscalibration": calibration.miscalibration(ranking),
    }


def decision(ranking: Ranking, threshold: float, costs: tuple[float, float] | None) -> dict[str, float]:
    """What comes of flagging p > threshold. `costs` are those of a false positive and a false negative."""
    counts = ranking.at(threshold)
    numbers = {"threshold": threshold} | {name: value.item() for name, value in counts.named().items()}
    numbers |= {name: int(numbers[name]) for name in ("flagged", "tp", "fp", "fn", "tn")}
    if costs:
        numbers["cost"] = float(counts.cost(*costs))
        numbers["cost_per_row"] = numbers["cost"] / ranking.n
    return numbers


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    bins: list[Bin]
    murphy: Murphy
    thresholds: dict[str, dict[str, float]]


def score(
    ranking: Ranking, bins: int, thresholds: Mapping[str, float], costs: tuple[float, float] | None
) -> Scores:
    table = calibration.bins(ranking, calibration.equal_width(bins))
    decisions = {name: decision(ranking, threshold, costs) for name, threshold in thresholds.items()}
    return Scores(overall(ranking), table, calibration.murphy(ranking, table), decisions)
