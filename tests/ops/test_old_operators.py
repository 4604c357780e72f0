"""Each case of `old_operators` gives the values, offsets and gradients that Paddle did."""

import json

import numpy as np
import pytest
from ops import old_operators

ANSWERS = json.loads(old_operators.ANSWERS.read_text())


@pytest.mark.parametrize("name", old_operators.CASES)
def test_operator(name, paddle_version, static):
    paddle_version(old_operators.CASES[name][0])
    for found, answer in zip(old_operators.run(name), ANSWERS[name], strict=True):
        assert found[:3] == answer[:3]
        np.testing.assert_allclose(found[3], answer[3], rtol=1e-4, atol=2e-5)
