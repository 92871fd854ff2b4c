"""A standardised logistic regression. Everything that learns from data is inside the Pipeline."""

from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from src.data import CATEGORICAL, LABEL, NUMERIC


def build():
    columns = make_column_transformer(
        (StandardScaler(), NUMERIC),
        (OneHotEncoder(handle_unknown="ignore"), CATEGORICAL),
    )
    return Pipeline([("columns", columns), ("classifier", LogisticRegression(max_iter=1000))])


def fit(rows):
    return build().fit(rows.drop(columns=LABEL), rows[LABEL])


def predict(pipeline, rows):
    """Each row's probability of default."""
    return pipeline.predict_proba(rows.drop(columns=LABEL))[:, 1]
