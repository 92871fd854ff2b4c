import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from src.data import load_config, load_data
from src.model import fit, predict
from src.tables import bin_table, threshold_table


@pytest.fixture(scope="module")
def data():
    return load_data(load_config())


def test_data_schema(data):
    assert data.dtypes.to_dict() == {"x": float, "y": int}
    assert data.isna().mean().max() == 0
    assert data["x"].between(-6, 6).all()
    assert set(data["y"]) == {0, 1}


def test_an_edge_belongs_to_the_bin_below_and_is_not_flagged():
    rows = pd.DataFrame({"probability": [0, 0.5, 0.6, 1], "y": [0, 1, 0, 1]})
    assert bin_table(rows, 2).to_numpy().tolist() == [[2, 0.25, 0.5], [2, 0.8, 0.5]]
    assert threshold_table(rows, [0.5]).to_numpy().tolist() == [[0.5, 2, 1, 1]]


def test_auc_is_one_on_separable_data(data):
    separable = data.assign(y=(data["x"] > 0).astype(int))
    assert roc_auc_score(separable["y"], predict(fit(separable), separable)) == pytest.approx(1)


def test_predictions_unchanged_when_rows_are_permuted(data):
    pipeline = fit(data)
    order = np.random.default_rng(load_config()["seed"]).permutation(len(data))
    permuted = predict(pipeline, data.iloc[order])
    np.testing.assert_allclose(permuted, predict(pipeline, data)[order], rtol=0, atol=1e-12)


def test_reloaded_pipeline_agrees(data, tmp_path):
    pipeline = fit(data)
    joblib.dump(pipeline, tmp_path / "pipeline.joblib")
    reloaded = joblib.load(tmp_path / "pipeline.joblib")
    np.testing.assert_allclose(predict(reloaded, data), predict(pipeline, data), rtol=0, atol=1e-12)
