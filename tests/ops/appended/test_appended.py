"""Operators through `append_op`, against the answers of the release that has them."""

import json
from pathlib import Path

import numpy as np
import pytest
from ops.appended.rows import ROWS

from paddleshim import base

RECORDED = {name: json.loads(Path(__file__).with_name(f"{name}.json").read_text()) for name in ROWS}


@pytest.mark.parametrize(
    ("release", "row"),
    [pytest.param(name, row, id=f"{name}:{row.id}") for name in ROWS for row in ROWS[name]],
)
def test_outputs_and_gradients(paddle_version, static, release, row):
    paddle_version(release)
    for got, (dtype, shape, text) in zip(row.answer(base), RECORDED[release][row.id], strict=True):
        want = np.array(text.replace("True", "1").replace("False", "0").split(), float)
        assert (got.dtype.name, list(got.shape)) == (dtype, shape)
        np.testing.assert_allclose(got.ravel(), want, rtol=2e-5, atol=2e-5)
