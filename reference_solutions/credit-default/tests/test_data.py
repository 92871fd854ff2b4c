from pandas.api.types import is_numeric_dtype

from src.data import BILLS, DELAYS, LABEL, PAYMENTS, split_hash

BOUNDS = {
    "LIMIT_BAL": (1, 2_000_000),
    "SEX": (1, 2),
    "EDUCATION": (0, 6),
    "MARRIAGE": (0, 3),
    "AGE": (18, 100),
    **dict.fromkeys(DELAYS, (-2, 9)),
    **dict.fromkeys(BILLS, (-500_000, 2_000_000)),
    **dict.fromkeys(PAYMENTS, (0, 2_000_000)),
}


def test_data_schema(data):
    assert data.index.is_unique
    assert data.isna().mean().max() == 0
    assert set(data[LABEL]) == {0, 1}
    for column, (low, high) in BOUNDS.items():
        assert is_numeric_dtype(data[column]), column
        assert data[column].between(low, high).all(), column


def test_split_hash(folds, config):
    assert split_hash(folds) == config["split_sha256"]
