# Group 7, credit default project
import hashlib
import json
import os
import pickle
import sys

import numpy as np
import pandas as pd
import yaml
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

EXPECTED = "DATA_HASH"
TARGET = "default.payment.next.month"

with open("config.yaml") as f:
    cfg = yaml.safe_load(f)
SEED = cfg["random_state"]


def get_data():
    with open(cfg["data_path"], "rb") as f:
        checksum = hashlib.sha256(f.read()).hexdigest()
    if checksum != EXPECTED:
        sys.exit("wrong data file!!")
    return pd.read_csv(cfg["data_path"])


def three_way(df):
    df_train, df_tmp = train_test_split(df, test_size=0.3, random_state=SEED, stratify=df[TARGET])
    df_val, df_test = train_test_split(
        df_tmp,
        test_size=0.5,
        random_state=SEED,
        stratify=df_tmp[TARGET],
    )
    return df_train, df_val, df_test


def fingerprint(parts):
    return hashlib.sha256(str([sorted(p["ID"].tolist()) for p in parts]).encode()).hexdigest()


def get_model():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))


def main():
    df = get_data()
    cols = [c for c in df.columns if c not in ("ID", TARGET)]
    df_train, df_val, df_test = three_way(df)
    print("train size", len(df_train))

    clf = get_model()
    clf.fit(df_train[cols], df_train[TARGET])
    p_val = clf.predict_proba(df_val[cols])[:, 1]
    p_test = clf.predict_proba(df_test[cols])[:, 1]

    t = cfg["cutoff"]
    y_test = df_test[TARGET].values
    y_hat = (p_test >= t).astype(int)
    tn, fp, fn, tp = metrics.confusion_matrix(y_test, y_hat).ravel()
    results = {
        "cutoff": t,
        "ROC-AUC": round(metrics.roc_auc_score(y_test, p_test), 3),
        "brier_score": round(np.mean((p_test - y_test) ** 2), 4),
        "accuracy": round((tp + tn) / len(y_test), 3),
        "n_flagged": int(y_hat.sum()),
        "catch_rate": round(metrics.recall_score(y_test, y_hat), 3),
        "false_alarms": int(fp),
        "total_cost": int(fp * cfg["cost_fp"] + fn * cfg["cost_fn"]),
    }
    print(results)

    os.makedirs("reports", exist_ok=True)
    with open("reports/metrics.json", "w") as f:
        json.dump(results, f, indent=4)
    out = pd.concat(
        [
            pd.DataFrame({"ID": df_train["ID"], "set": "train"}),
            pd.DataFrame({"ID": df_val["ID"], "set": "val", "y_prob": p_val}),
            pd.DataFrame({"ID": df_test["ID"], "set": "test", "y_prob": p_test}),
        ]
    )
    out.to_csv("reports/predictions.csv", index=False)
    with open("model.pkl", "wb") as f:
        pickle.dump(clf, f)


if __name__ == "__main__":
    main()
