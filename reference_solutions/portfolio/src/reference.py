"""`make reference`: for every row, the probability from a model that never saw it."""

import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from src.data import LABEL, load_config, load_data
from src.model import build


def main():
    config = load_config()
    data = load_data(config)
    folds = StratifiedKFold(5, shuffle=True, random_state=config["seed"])
    both = cross_val_predict(build(), data.drop(columns=LABEL), data[LABEL], cv=folds, method="predict_proba")
    table = pd.DataFrame({"id": data.index, "probability": both[:, 1]})
    table.to_csv("reports/reference.csv", index=False, float_format="%.6f")


if __name__ == "__main__":
    main()
