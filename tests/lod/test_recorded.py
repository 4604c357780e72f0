"""Each program of `lod_programs` gives Paddle 1.8.5's results, as built and from a model file."""

import json

import numpy as np
import pytest
from lod import lod_programs

from paddleshim import fluid

ANSWERS = json.loads(lod_programs.ANSWERS.read_text())


@pytest.fixture(autouse=True)
def as_release_1_8(paddle_version, static):
    paddle_version("1.8")


def check(found, expected):
    assert [result[:3] for result in found] == [result[:3] for result in expected]
    for result, answer in zip(found, expected, strict=True):
        np.testing.assert_allclose(result[3], answer[3], rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize("name", lod_programs.CASES)
def test_values_offsets_and_gradients(name):
    check(lod_programs.run(name), ANSWERS[name])


@pytest.mark.parametrize("name", lod_programs.CASES)
def test_saved_model(name, tmp_path):
    _, feed, results = lod_programs.record(name)
    executor = lod_programs.start()
    fluid.io.save_inference_model(str(tmp_path), list(feed), results, executor)
    with fluid.scope_guard(fluid.Scope()):
        program, names, fetches = fluid.io.load_inference_model(str(tmp_path), executor)
        found = executor.run(program, {n: feed[n] for n in names}, fetches, return_numpy=False)
    check(list(map(lod_programs.described, found)), ANSWERS[name][: len(results)])
