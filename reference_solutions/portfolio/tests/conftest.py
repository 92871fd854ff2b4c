import pytest

from src.data import load_config, load_data, split
from src.model import fit


@pytest.fixture(scope="session")
def config():
    return load_config()


@pytest.fixture(scope="session")
def data(config):
    return load_data(config)


@pytest.fixture(scope="session")
def folds(data, config):
    return split(data, config["seed"])


@pytest.fixture(scope="session")
def pipeline(folds):
    return fit(folds["train"])
