"""Fit a logistic regression on the biopsies, and write out/scores.csv and out/summary.json."""

import argparse
import hashlib
import json
from pathlib import Path

import pandas as pd
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SETTINGS = yaml.safe_load(Path("settings.yaml").read_text(encoding="utf-8"))


def load():
    path = Path(SETTINGS["data"]["path"])
    if hashlib.sha256(path.read_bytes()).hexdigest() != SETTINGS["data"]["sha256"]:
        raise ValueError(f"{path} does not have the SHA-256 in settings.yaml")
    features = pd.read_csv(path, index_col="biopsy")
    return features, features.pop("diagnosis") == "malignant"


def split(labels):
    """The fold of each biopsy."""
    seed = SETTINGS["seed"]
    rest, test = train_test_split(labels, test_size=0.2, stratify=labels, random_state=seed)
    _, validation = train_test_split(rest, test_size=0.25, stratify=rest, random_state=seed)
    folds = pd.Series("train", labels.index)
    folds[validation.index], folds[test.index] = "validation", "test"
    return folds


def threshold(costs):
    return costs["false_positive"] / (costs["false_positive"] + costs["false_negative"])


def refer(probabilities, costs):
    return probabilities > threshold(costs)


def model():
    return make_pipeline(StandardScaler(), LogisticRegression())


def write_results(features, labels):
    folds = split(labels)
    fitted = model().fit(features[folds == "train"], labels[folds == "train"])
    scores = pd.DataFrame({"split": folds, "probability": fitted.predict_proba(features)[:, 1]})
    summary = {"threshold": threshold(SETTINGS["costs"])}
    for fold in ("validation", "test"):
        truth, probabilities = labels[folds == fold], scores["probability"][folds == fold]
        summary[fold] = {
            "auc": roc_auc_score(truth, probabilities),
            "brier": brier_score_loss(truth, probabilities),
            "flagged": int(refer(probabilities, SETTINGS["costs"]).sum()),
        }
    Path("out").mkdir(exist_ok=True)
    scores.to_csv("out/scores.csv")
    Path("out/summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def write_reference(features, labels):
    both = cross_val_predict(model(), features, labels, method="predict_proba")
    Path("reports").mkdir(exist_ok=True)
    table = pd.DataFrame({"id": labels.index, "probability": both[:, 1]})
    table.to_csv("reports/reference.csv", index=False, float_format="%.6g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", action="store_true", help="write out-of-fold probabilities instead")
    write = write_reference if parser.parse_args().reference else write_results
    write(*load())
