"""`make reference`: for every row, the probability from a model that never saw it.

Leaving out one row at a time keeps these close to the fit on all rows, which the exercise asks for.
"""

import pandas as pd
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from src.data import load_config, load_data
from src.model import build


def main():
    rows = load_data(load_config())
    x, y = rows[["x"]].to_numpy(), rows["y"].to_numpy()
    both = cross_val_predict(build(), x, y, cv=LeaveOneOut(), method="predict_proba")
    table = pd.DataFrame({"id": rows.index, "probability": both[:, 1]})
    table.to_csv("reports/reference.csv", index=False, float_format="%.6f")


if __name__ == "__main__":
    main()
