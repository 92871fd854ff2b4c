from pandas.api.types import is_numeric_dtype

from src.data import LABEL, split_hash

BOUNDS = {
    "age": (18, 100),
    "income": (1, 1_000_000),
    "years_employed": (0, 70),
    "loan_amount": (1, 500_000),
    "card_utilisation": (0, 1),
    "late_payments": (0, 12),
}


def test_data_schema(data):
    assert data.index.is_unique
    assert data.isna().mean().max() == 0
    assert set(data[LABEL]) == {0, 1}
    assert set(data["housing"]) == {"mortgage", "own", "rent"}
    for column, (low, high) in BOUNDS.items():
        assert is_numeric_dtype(data[column]), column
        assert data[column].between(low, high).all(), column


def test_split_hash(folds, config):
    assert split_hash(folds) == config["split_sha256"]
