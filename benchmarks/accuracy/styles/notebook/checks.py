import joblib
import numpy.testing as npt
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score
from sklearn.utils import shuffle

import helpers as h

X, y = h.read()


def quick():
    return h.booster().fit(X[:1000], y[:1000])


def test_columns_look_right():
    assert X.select_dtypes("number").shape[1] == 23
    assert not X.isna().any(axis=None)
    assert X.SEX.isin([1, 2]).all() and (X.LIMIT_BAL > 0).all()


def test_same_test_set():
    assert h.digest(h.folds(y)) == h.params["split"]["sha256"]


def test_easy_problem():
    a, b = make_blobs(300, centers=[[-9, -9], [9, 9]], random_state=0)
    assert roc_auc_score(b, h.booster().fit(a, b).predict_proba(a)[:, 1]) > 0.999


def test_row_order():
    model = quick()
    mixed, expected = shuffle(X, model.predict_proba(X), random_state=1)
    npt.assert_array_equal(model.predict_proba(mixed), expected)


def test_round_trip(tmp_path):
    model = quick()
    (path,) = joblib.dump(model, tmp_path / "model")
    npt.assert_allclose(joblib.load(path).predict_proba(X), model.predict_proba(X), atol=1e-12)
