"""The settings and the data."""

import hashlib
from pathlib import Path

import pandas as pd
import yaml


def load_config():
    return yaml.safe_load(Path("config.yaml").read_text(encoding="utf-8"))


def load_data(config):
    """The table, by id, provided that the file is the one that config.yaml pins."""
    path = Path(config["data"]["path"])
    found = hashlib.sha256(path.read_bytes()).hexdigest()
    if found != config["data"]["sha256"]:
        raise ValueError(f"{path} has SHA-256 {found}, not the one in config.yaml")
    return pd.read_csv(path, index_col="id")
