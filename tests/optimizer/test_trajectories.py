"""Optimisers and schedulers against the numbers that real Paddle gave."""

import json

import numpy as np
import pytest
from optimizer import scenarios

import paddleshim as paddle

RECORDED = json.loads(scenarios.RECORDED.read_text())


def assert_state(found, text):
    assert found.keys() == RECORDED[text].keys()
    for name, expected in RECORDED[text].items():
        np.testing.assert_allclose(found[name], expected, rtol=2e-4, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("text", scenarios.RUNS)
def test_eager_training(text):
    assert_state(scenarios.run(paddle, text), text)


@pytest.mark.parametrize("text", scenarios.RUNS)
def test_static_training(text, static):
    optimizer, params = scenarios.build(paddle, text)
    loss = scenarios.loss_of(paddle, params, paddle.static.data("x", [None, 2]))
    optimizer.minimize(loss)
    names = list(RECORDED[text])
    for x in scenarios.INPUTS:
        found = static(names, x=x.astype("float32"))
        scenarios.advance(optimizer)
    assert_state(dict(zip(names, found, strict=True)), text)
    assert sum(key[0] != "view" for key in paddle.static.default_main_program().compiled) == 1


@pytest.mark.parametrize("text", scenarios.RUNS)
def test_training_resumes_from_a_checkpoint(text):
    first, params = scenarios.build(paddle, text)
    scenarios.train(paddle, first, params, scenarios.INPUTS[:3])
    second, copies = scenarios.build(paddle, text)
    for copy, param in zip(copies, params, strict=True):
        copy.set_value(param)
    second.set_state_dict(first.state_dict())
    assert second.state_dict().keys() == first.state_dict().keys()
    scenarios.train(paddle, first, params, scenarios.INPUTS[:1])  # it shares nothing with `second`
    scenarios.train(paddle, second, copies, scenarios.INPUTS[3:])
    np.testing.assert_allclose(copies[0], RECORDED[text]["w"], rtol=2e-4, atol=2e-6)


@pytest.mark.parametrize("text", scenarios.SEARCHES)
def test_lbfgs(text):
    found = scenarios.search(paddle, text)
    for name, expected in RECORDED[text].items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("text", scenarios.SCHEDULES)
def test_schedule(text):
    np.testing.assert_allclose(scenarios.rates(paddle, text), RECORDED[text], 1e-9, 1e-12)


@pytest.mark.parametrize("text", [t for t in scenarios.SCHEDULES if "Plateau" not in t])
def test_schedule_resumes_from_a_checkpoint(text):
    first, second = (eval(text, dict(vars(paddle.optimizer.lr))) for _ in range(2))
    for _ in range(5):
        first.step()
    second.set_state_dict(first.state_dict())
    second.step()
    assert second() == pytest.approx(RECORDED[text][6])
