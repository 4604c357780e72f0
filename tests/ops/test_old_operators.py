"""Each case of `old_operators` gives the values, offsets and gradients that Paddle did."""

import json

import numpy as np
import pytest
from ops import old_operators

import paddleshim as paddle

ANSWERS = json.loads(old_operators.ANSWERS.read_text())


def check(results, answers):
    for found, answer in zip(results, answers, strict=True):
        assert found[:3] == answer[:3]
        np.testing.assert_allclose(found[3], answer[3], rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("name", old_operators.CASES)
def test_as_appended_and_from_a_model_file(name, paddle_version, static, tmp_path):
    release, _, outputs, *_ = old_operators.CASES[name]
    paddle_version(release)
    program, feed, fetches = old_operators.build(name)
    check(old_operators.run(program, feed, fetches), ANSWERS[name])

    path, executor = str(tmp_path / "model"), paddle.static.Executor()
    inputs = list(map(program.global_block().var, feed))
    results = fetches[: len(outputs) - ("Argmax" in outputs)]  # which cannot be saved
    paddle.static.save_inference_model(path, inputs, results, executor, program=program)
    program, names, fetches = paddle.static.load_inference_model(path, executor)
    found = old_operators.run(program, {name: feed[name] for name in names}, fetches)
    check(found, ANSWERS[name][: len(results)])
