"""Against scikit-learn and against the definitions, on rows with many ties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

from grader.scoring import calibration, paired
from grader.scoring.overall import overall
from grader.scoring.ranking import Ranking
from grader.scoring.rounding import corners, score_ranges
from grader.scoring.threshold import cheapest

PROBABILITY = st.sampled_from([0, 0.1, 0.25, 0.5, 0.75, 1]) | st.integers(0, 10**6).map(lambda n: n / 10**6)


@st.composite
def rankings(draw):
    labels = [0, 0, 1, 1, *draw(st.lists(st.integers(0, 1), max_size=40))]
    return Ranking(labels, draw(st.lists(PROBABILITY, min_size=len(labels), max_size=len(labels))))


def sample(seed, n=2000, intercept=-1.5, slope=1.0):
    generator = np.random.default_rng(seed)
    truth = expit(intercept + slope * generator.normal(size=n))
    return (generator.random(n) < truth).astype(float), truth


@given(rankings())
def test_scores(rows):
    y, p, ours = rows.labels, rows.probabilities, overall(rows)
    assert ours["auc"] == approx(metrics.roc_auc_score(y, p))
    assert ours["average_precision"] == approx(metrics.average_precision_score(y, p))
    assert ours["brier"] == approx(metrics.brier_score_loss(y, p))
    assert ours["log_loss"] == approx(metrics.log_loss(y, p))
    recalibrated = IsotonicRegression().fit_transform(p, y)
    assert ours["miscalibration"] == approx(ours["brier"] - np.mean((recalibrated - y) ** 2), abs=1e-12)


@given(rankings())
def test_curves(rows):
    fpr, tpr, _ = metrics.roc_curve(rows.labels, rows.probabilities, drop_intermediate=False)
    assert np.allclose(rows.roc(), [fpr, tpr])
    precision, recall, _ = metrics.precision_recall_curve(rows.labels, rows.probabilities)
    assert np.allclose(rows.precision_recall(), [recall[-2::-1], precision[-2::-1]])


@settings(max_examples=50)
@given(rankings(), PROBABILITY, st.booleans())
def test_counts_and_rates(rows, threshold, inclusive):
    y, p, ours = rows.labels, rows.probabilities, rows.at(threshold, inclusive)
    flagged = p >= threshold if inclusive else p > threshold
    assert [ours.tn, ours.fp, ours.fn, ours.tp] == metrics.confusion_matrix(y, flagged).ravel().tolist()
    assert ours.accuracy == approx(metrics.accuracy_score(y, flagged))
    theirs = metrics.precision_recall_fscore_support(y, flagged, beta=2, average="binary", zero_division=0)
    assert (ours.precision, ours.recall, ours.f_beta(2)) == approx(theirs[:3])


@given(rankings())
def test_bins(rows):
    observed, predicted = calibration_curve(rows.labels, rows.probabilities, n_bins=4)
    table = calibration.bins(rows, calibration.equal_width(4))
    assert np.allclose([(row.observed, row.predicted) for row in table], np.c_[observed, predicted])


@given(rankings())
def test_murphy_s_three_terms_are_the_brier_score_when_each_bin_holds_one_probability(rows):
    parts = calibration.murphy(rows, calibration.bins(rows, np.r_[0, rows.levels, 1]))
    brier = metrics.brier_score_loss(rows.labels, rows.probabilities)
    assert parts.reliability - parts.resolution + parts.uncertainty == approx(brier)
    assert parts.within_bins == approx(0, abs=1e-12)


@given(rankings(), st.integers(1, 50), st.integers(1, 50))
def test_no_threshold_is_cheaper_than_the_cheapest(rows, cost_fp, cost_fn):
    def cost(threshold):
        flagged = rows.probabilities > threshold
        return (
            cost_fp * (flagged & (rows.labels == 0)).sum() + cost_fn * (~flagged & (rows.labels == 1)).sum()
        )

    threshold, least = cheapest(rows, cost_fp, cost_fn)
    assert least == cost(threshold) == min(map(cost, [0, *rows.probabilities]))


@given(rankings(), st.data())
def test_delong_s_error_is_that_of_the_table_of_pairs(rows, data):
    other = Ranking(rows.labels, data.draw(st.permutations(rows.probabilities.tolist())))

    def pairs(one):
        return (
            np.sign(one.probabilities[one.labels == 1, None] - one.probabilities[one.labels == 0]) + 1
        ) / 2

    gaps, found = pairs(other) - pairs(rows), paired.auc_shortfall(rows, other)
    variance = gaps.mean(1).var(ddof=1) / rows.defaults + gaps.mean(0).var(ddof=1) / rows.good
    assert (found.value, found.error) == approx((other.auc - rows.auc, variance**0.5), abs=1e-9)


@pytest.mark.parametrize("weight", [0.2, 1, 3.5, 49])
def test_the_odds_factor_is_the_weight(weight):
    labels, truth = sample(0, 20_000)
    shown = Ranking(labels, calibration.with_weight(truth, weight))
    assert calibration.odds_factor(shown) == approx(weight, rel=0.05)


def test_the_simulated_miscalibration_is_that_of_a_calibrated_model_and_ignores_row_order():
    labels, truth = sample(1, 500)
    median = calibration.miscalibration_by_chance(Ranking(labels, truth), 50)
    assert median == calibration.miscalibration_by_chance(Ranking(labels[::-1], truth[::-1]), 50)
    seen = [calibration.miscalibration(Ranking(*sample(seed, 500))) for seed in range(200)]
    assert median == approx(np.median(seen), rel=0.1)


@given(
    st.integers(0, 1000),
    st.integers(1, 5),
    st.sampled_from([(-4, 1), (-1.5, 1), (-1.5, 0.2), (-8, 6)]),
    st.sampled_from([1, 0.02, 5]),
)
def test_the_unrounded_value_lies_in_the_range(seed, decimals, model, sharpness):
    labels, truth = sample(seed, 1500, *model)
    exact = Ranking(
        labels, expit(model[0] + sharpness * (np.log(truth) - np.log1p(-truth + 1e-16) - model[0]))
    )
    rounded, rounding = Ranking(labels, exact.probabilities.round(decimals)), 10**-decimals / 2
    truths = overall(exact)
    for name, (low, high) in score_ranges(rounded, rounding).items():
        assert low - 1e-9 <= truths[name] <= high + 1e-9, name
    for name, values in corners(rounded, np.array([0.1176]), rounding).named().items():
        assert values.min() <= exact.at(0.1176).named()[name] <= values.max(), name


def test_the_real_ties_of_a_shallow_tree_excuse_little():
    labels, truth = sample(2, 6000)
    leaves = (np.digitize(truth, [0.1, 0.2, 0.4]) * 0.1371 + 0.0613).round(4)
    low, high = score_ranges(Ranking(labels, leaves), 5e-5)["auc"]
    assert high - low < 0.025  # a quarter of the pairs are tied
