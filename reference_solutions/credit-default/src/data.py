"""The settings, the data and the split."""

import hashlib
from pathlib import Path

import pandas as pd
import yaml
from sklearn.model_selection import train_test_split

ID = "ID"
LABEL = "default.payment.next.month"
DELAYS = [f"PAY_{month}" for month in (0, 2, 3, 4, 5, 6)]
BILLS = [f"BILL_AMT{month}" for month in range(1, 7)]
PAYMENTS = [f"PAY_AMT{month}" for month in range(1, 7)]
NUMERIC = ["LIMIT_BAL", "AGE", *DELAYS, *BILLS, *PAYMENTS]
CATEGORICAL = ["SEX", "EDUCATION", "MARRIAGE"]


def load_config():
    return yaml.safe_load(Path("config.yaml").read_text(encoding="utf-8"))


def load_data(config):
    """The table, by id, provided that the file is the one that config.yaml pins."""
    path = Path(config["data"]["path"])
    found = hashlib.sha256(path.read_bytes()).hexdigest()
    if found != config["data"]["sha256"]:
        raise ValueError(f"{path} has SHA-256 {found}, not the one in config.yaml")
    return pd.read_csv(path, index_col=ID)


def split(data, seed):
    """Folds of 60, 20 and 20 %, each with the same default rate."""
    rest, test = train_test_split(data, test_size=0.2, stratify=data[LABEL], random_state=seed)
    train, validation = train_test_split(rest, test_size=0.25, stratify=rest[LABEL], random_state=seed)
    return {"train": train, "validation": validation, "test": test}


def split_hash(folds):
    """A SHA-256 of which id is in which fold."""
    lines = [f"{name},{row}" for name, fold in folds.items() for row in sorted(fold.index)]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
