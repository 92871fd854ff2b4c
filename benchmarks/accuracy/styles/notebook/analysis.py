# %%
import json

import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

from helpers import booster, folds, params, read

X, y = read()
ids = folds(y)
X.describe()

# %%
train = X.loc[ids["train"]]
model = booster().fit(train, y[train.index])

# %%
rows = pd.concat(pd.DataFrame({"fold": name.upper(), "y_true": y[i]}) for name, i in ids.items())
rows["score"] = model.predict_proba(X.loc[rows.index])[:, 1]
rows["y_pred"] = (rows.score > params["threshold"]).astype(int)
rows.reset_index().to_csv("reports/predictions.csv")
rows.head()

# %%
report = {"threshold": params["threshold"]}
for prefix, name in [("val", "VALIDATION"), ("test", "TEST")]:
    part = rows[rows.fold == name]
    report[f"{prefix}_auc"] = f"{roc_auc_score(part.y_true, part.score):.4f}"
    report[f"{prefix}_brier"] = f"{brier_score_loss(part.y_true, part.score):.4f}"
    report[f"{prefix}_flagged"] = int(part.y_pred.sum())
    report[f"{prefix}_recall"] = f"{part.y_pred[part.y_true == 1].mean():.1%}"
    report[f"{prefix}_fp"] = int(part.y_pred[part.y_true == 0].sum())
with open("reports/metrics.json", "w") as file:
    json.dump(report, file)
