"""Write data.csv from the copy of the Wisconsin breast cancer data that ships with scikit-learn."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

cancer = load_breast_cancer(as_frame=True)
table = cancer.data.filter(like="mean ").rename(columns=lambda name: name[5:].replace(" ", "_"))
table["diagnosis"] = cancer.target_names[cancer.target]
table.index = [f"S{row + 1:03}" for row in table.index]
table.to_csv(Path(__file__).with_name("data.csv"), index_label="biopsy", lineterminator="\n")
