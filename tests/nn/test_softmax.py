"""The floor under Paddle's CPU softmax holds however the code is run.

The `logits` table of the operator tests has Paddle's own values and gradients.
"""

import math
import shutil

import numpy as np
import pytest

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn
from paddleshim._runtime import compiling

LOGITS = [[0.0, -200.0, 0.0, -math.inf]]
LOGS = np.array([[0, -64, 0, -64]]) - math.log(2)
#: Of the sum of the logarithms: one, minus four times the probability.
GRADIENT = [[-1, 1, -1, 1]]
FORMS = pytest.mark.parametrize(
    "logs", [F.log_softmax, lambda x: F.softmax(x).log()], ids=["log_softmax", "softmax"]
)


def leaf():
    return paddle.to_tensor(LOGITS, stop_gradient=False)


@FORMS
def test_second_derivatives_and_forward_mode(logs):
    x = leaf().astype("float64")  # in float32, the square of 1 / softmax overflows
    (first,) = paddle.grad(logs(x).sum(), x, create_graph=True)
    np.testing.assert_allclose(first, GRADIENT, atol=1e-6)
    np.testing.assert_allclose(paddle.grad(first[0, 0], x)[0], [[-1, 0, 1, 0]], atol=1e-6)
    values, change = paddle.func.jvp(logs, [leaf()], [paddle.to_tensor([[1.0, 2.0, 0.0, 3.0]])])
    np.testing.assert_allclose(values, LOGS, rtol=1e-6)
    np.testing.assert_allclose(change, [[0.5, 1.5, -0.5, 2.5]], rtol=1e-6)


@FORMS
def test_gradients_for_each_sample(logs):
    found = paddle.func.vmap(paddle.func.grad(lambda row: logs(row).sum()))(leaf())
    np.testing.assert_allclose(found, GRADIENT, atol=1e-6)


@FORMS
def test_hooks_that_copy_saved_tensors_see_the_floor(logs):
    x = leaf()
    with paddle.autograd.saved_tensors_hooks(lambda saved: saved.numpy().copy(), paddle.to_tensor):
        total = logs(x).sum()
    total.backward()
    np.testing.assert_allclose(x.grad, GRADIENT, atol=1e-6)


def both(x):
    return F.log_softmax(x) / 2 + F.softmax(x).log() / 2


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.filterwarnings("error:.* runs uncompiled")
def test_compiled_code(monkeypatch):
    monkeypatch.setenv(compiling.SWITCH, "1")
    compiled = paddle.jit.to_static(both)
    for _ in range(3):
        x = leaf()
        result = compiled(x)
        result.sum().backward()
        np.testing.assert_allclose(result, LOGS, rtol=1e-6)
        np.testing.assert_allclose(x.grad, GRADIENT, atol=1e-5)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.filterwarnings("error:.* runs uncompiled")
def test_compiled_programs(monkeypatch, static):
    monkeypatch.setenv(compiling.SWITCH, "1")
    x = paddle.static.data("x", [1, 4])
    x.stop_gradient = False
    result = both(x)
    fetches = [result, *paddle.static.gradients(result.sum(), x)]
    for _ in range(3):
        logs, gradient = static(fetches, x=np.float32(LOGITS))
        np.testing.assert_allclose(logs, LOGS, rtol=1e-6)
        np.testing.assert_allclose(gradient, GRADIENT, atol=1e-5)


def test_exported_code(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    net = nn.Sequential(nn.LogSoftmax())
    paddle.onnx.export(net, str(tmp_path / "m"), [paddle.static.InputSpec([None, 4], name="x")])
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    np.testing.assert_allclose(session.run(None, {"x": np.float32(LOGITS)})[0], LOGS, rtol=1e-6)


def test_a_relaxed_sample_is_never_zero():
    assert F.gumbel_softmax(leaf(), temperature=0.01).log().isfinite().all()


def test_attention_weights_are_never_zero():
    x, mask = paddle.ones([1, 4, 2]), paddle.to_tensor(LOGITS)
    _, weights = nn.MultiHeadAttention(2, 1, need_weights=True)(x, attn_mask=mask)
    np.testing.assert_allclose(weights.log()[0, 0, :1], LOGS, rtol=1e-5)


def test_masked_logits_pass_on_no_subnormal_gradients():
    x = leaf()
    F.softmax(x).backward(paddle.to_tensor([[1e-11, 0.0, 0.0, 0.0]]))
    np.testing.assert_allclose(x.grad, [[2.5e-12, 0, -2.5e-12, 0]], rtol=1e-6)


@FORMS
def test_nan_is_not_hidden(logs):
    assert logs(paddle.to_tensor([math.nan, -math.inf] * 4)).isnan().all()


@pytest.mark.cuda
def test_a_gpu_is_exact():
    assert F.softmax(leaf()).tolist() == [[0.5, 0, 0.5, 0]]
    logits = paddle.to_tensor([[0.0, -100, -math.inf]])
    assert F.log_softmax(logits).tolist() == logits.tolist()
    assert F.cross_entropy(logits, paddle.to_tensor([1])) == 100
    assert F.cross_entropy(logits, paddle.to_tensor([[0.0, 1, 0]]), soft_label=True) == 100
