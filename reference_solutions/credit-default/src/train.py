"""`make reproduce`: check the data, split it, fit on the training fold, and write the reports."""

import json
from pathlib import Path

import joblib
import pandas as pd

from src.data import LABEL, load_config, load_data, split
from src.evaluate import evaluate
from src.model import fit, predict


def main():
    config = load_config()
    data = load_data(config)
    folds = split(data, config["seed"])
    pipeline = fit(folds["train"])

    predictions = pd.DataFrame(index=data.index.rename("id"))
    metrics = {"threshold": config["threshold"]}
    for name, rows in folds.items():
        probabilities = predict(pipeline, rows)
        predictions.loc[rows.index, "split"] = name
        predictions.loc[rows.index, "probability"] = probabilities
        if name != "train":
            metrics[name] = evaluate(rows[LABEL], probabilities, config["threshold"], config["costs"])

    Path("models").mkdir(exist_ok=True)
    Path("reports").mkdir(exist_ok=True)
    joblib.dump(pipeline, "models/pipeline.joblib")
    predictions.to_csv("reports/predictions.csv")
    Path("reports/metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
