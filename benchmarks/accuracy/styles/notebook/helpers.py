import hashlib
import pathlib

import lightgbm as lgb
import pandas as pd
import yaml
from sklearn.model_selection import StratifiedShuffleSplit

HERE = pathlib.Path(__file__).parent
params = yaml.safe_load((HERE / "config.yaml").read_text())


def read():
    raw = pd.read_csv(HERE / params["data"]["path"]).set_index("ID")
    return raw.iloc[:, :-1], raw.iloc[:, -1]


def folds(y):
    splitter = StratifiedShuffleSplit(1, test_size=0.4, random_state=params["seed"])
    train, held = next(splitter.split(y, y))
    return {"train": y.index[train], "validation": y.index[held[::2]], "test": y.index[held[1::2]]}


def digest(ids):
    return hashlib.sha256(ids["test"].sort_values().to_numpy("int64").tobytes()).hexdigest()


def booster():
    return lgb.LGBMClassifier(**params["lightgbm"], random_state=params["seed"], verbose=-1)
