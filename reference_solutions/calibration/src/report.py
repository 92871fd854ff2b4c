"""`make reproduce`: check the data, fit on all of it, and write the reports."""

import json
from pathlib import Path

from sklearn.metrics import brier_score_loss, roc_auc_score

from src.data import load_config, load_data
from src.model import fit, predict
from src.tables import bin_table, threshold_table


def main():
    config = load_config()
    rows = load_data(config)
    rows["probability"] = predict(fit(rows), rows)
    metrics = {
        "auc": round(roc_auc_score(rows["y"], rows["probability"]), 6),
        "brier": round(brier_score_loss(rows["y"], rows["probability"]), 6),
    }

    Path("reports").mkdir(exist_ok=True)
    rows["probability"].to_csv("reports/predictions.csv")
    bin_table(rows, config["bins"]).to_csv("reports/bins.csv", float_format="%.4f")
    threshold_table(rows, config["thresholds"]).to_csv("reports/thresholds.csv", index=False)
    Path("reports/metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
