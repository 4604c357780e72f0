"""`paddle.dataset.uci_housing`: readers of Boston house prices."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data"
MD5 = "d4accdce7a25600298819f8e28e8d593"
feature_names = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT".split()  # noqa: SIM905


def _rows(path: Any, mode: str) -> np.ndarray:
    """Centred and scaled features, and the price. The last fifth is the test set."""
    with open(path) as file:
        table = np.array(file.read().split(), "float64").reshape(-1, len(feature_names) + 1)
    features = table[:, :-1]
    features[:] = (features - features.mean(0)) / np.ptp(features, axis=0)
    return np.split(table, [int(len(table) * 0.8)])[mode == "test"]


def _reader(mode: str) -> Reader:
    rows = _rows(common.download(URL, "uci_housing", MD5), mode)
    return lambda: ((row[:-1], row[-1:]) for row in rows)


def train() -> Reader:
    """A reader of the training set: 13 features, and the price."""
    return _reader("train")


def test() -> Reader:
    """As `train`, of the test set."""
    return _reader("test")


export(globals())
