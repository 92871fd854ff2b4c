import joblib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from src.data import LABEL, NUMERIC
from src.model import fit, predict


def test_auc_is_one_on_separable_data(folds):
    separable = folds["train"].copy()
    separable[NUMERIC[0]] = 100 * separable[LABEL]
    probabilities = predict(fit(separable), separable)
    assert roc_auc_score(separable[LABEL], probabilities) == pytest.approx(1)


def test_predictions_unchanged_when_rows_are_permuted(pipeline, folds, config):
    rows = folds["validation"]
    order = np.random.default_rng(config["seed"]).permutation(len(rows))
    permuted = predict(pipeline, rows.iloc[order])
    np.testing.assert_allclose(permuted, predict(pipeline, rows)[order], rtol=0, atol=1e-12)


def test_reloaded_pipeline_agrees(pipeline, folds, tmp_path):
    joblib.dump(pipeline, tmp_path / "pipeline.joblib")
    reloaded = joblib.load(tmp_path / "pipeline.joblib")
    rows = folds["validation"]
    np.testing.assert_allclose(predict(reloaded, rows), predict(pipeline, rows), rtol=0, atol=1e-12)
