"""Values and gradients of `fluid.layers`, against the answers of Paddle 1.8.5."""

import json

import numpy as np
import pytest
from fluid.as_1_8 import table

from paddleshim import fluid

ANSWERS = json.loads((table.HERE / "answers.json").read_text())


def check(got, answer, what):
    dtype, shape, numbers = answer
    assert (got.dtype.name, list(got.shape)) == (dtype, shape), what
    want = np.array(numbers.split(), "float64")
    np.testing.assert_allclose(np.ravel(got), want, rtol=2e-4, atol=2e-4, err_msg=what)


@pytest.mark.parametrize("row", table.ROWS)
def test_row(paddle_version, row):
    paddle_version("1.8")
    answers = dict(ANSWERS[row])
    pairs = zip(table.run(fluid, row, []), answers.pop("results"), strict=True)
    for at, (got, answer) in enumerate(pairs):
        check(got, answer, f"result {at}")
    for name, answer in answers.items():
        if any(map(float, answer[2].split())):  # otherwise there may be no path to it at all
            check(*table.run(fluid, row, [name]), answer, f"the gradient of {name}")
