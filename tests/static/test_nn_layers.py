"""The layer functions of `paddle.static.nn`, and the metrics of `paddle.static`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim.static import data, nn

X = np.random.default_rng(0).normal(size=(3, 4, 5, 5)).astype("float32")


def parameters():
    return {p.name: list(p.shape) for p in paddle.static.default_main_program().all_parameters()}


@pytest.mark.parametrize(
    ("layer", "made", "shape"),
    [
        (lambda x: nn.fc(x, 2), {"fc_0.w_0": [100, 2], "fc_0.b_0": [2]}, [2]),
        (
            lambda x: nn.fc([x, x], 2, -1, bias_attr=False, name="f"),
            {"f.w_0": [5, 2], "f.w_1": [5, 2]},
            [4, 5, 2],
        ),
        (
            lambda x: nn.conv2d(x, 6, 3, groups=2),
            {"conv2d_0.w_0": [6, 2, 3, 3], "conv2d_0.b_0": [6]},
            [6, 3, 3],
        ),
        (
            lambda x: nn.conv2d_transpose(x, 2, 12, stride=2, bias_attr=False),
            {"conv2d_transpose_0.w_0": [4, 2, 4, 4]},
            [2, 12, 12],
        ),
        (
            lambda x: nn.conv3d(x[:, None], 2, 3, bias_attr=False),
            {"conv3d_0.w_0": [2, 1, 3, 3, 3]},
            [2, 2, 3, 3],
        ),
        (
            nn.batch_norm,
            {f"batch_norm_0.{n}": [4] for n in ("w_0", "b_0", "w_1", "w_2")},
            [4, 5, 5],
        ),
        (nn.layer_norm, {"layer_norm_0.w_0": [100], "layer_norm_0.b_0": [100]}, [4, 5, 5]),
        (lambda x: nn.group_norm(x, 2, param_attr="g"), {"g": [4]}, [4, 5, 5]),
        (nn.instance_norm, {}, [4, 5, 5]),
        (lambda x: nn.prelu(x, "channel"), {"prelu_0.w_0": [1, 4, 1, 1]}, [4, 5, 5]),
        (lambda x: nn.prelu(x, "element"), {"prelu_0.w_0": [1, 4, 5, 5]}, [4, 5, 5]),
    ],
)
def test_parameters_are_named_and_shaped_as_in_paddle(static, layer, made, shape):
    y = layer(data("x", [None, 4, 5, 5]))
    assert parameters() == made
    assert list(y.shape) == [-1, *shape]
    assert static(y, x=X).shape == (3, *shape)


def test_fc_flattens_and_activates(static):
    y = nn.fc(data("x", [None, 4, 5, 5]), 2, 2, activation="leaky_relu")
    found, weight = static([y, "fc_0.w_0"], x=X)
    linear = X.reshape(3, 4, 25) @ weight
    assert_allclose(found, np.maximum(linear, 0.02 * linear), atol=1e-5)


def test_a_test_clone_of_batch_norm_uses_the_running_statistics(static):
    y = nn.batch_norm(data("x", [None, 4, 5, 5]), momentum=0.0)
    evaluation = paddle.static.default_main_program().clone(for_test=True)
    trained = static(y, x=X)
    (found,) = paddle.static.Executor().run(evaluation, {"x": X[:1]}, [y])
    assert_allclose(found, trained[:1], atol=1e-5)


def test_row_conv_looks_ahead(static):
    found, w = static([nn.row_conv(data("x", [None, 5, 5]), 1), "row_conv_0.w_0"], x=X[0])
    ahead = np.pad(X[0][:, 1:], [(0, 0), (0, 1), (0, 0)])
    assert_allclose(found, X[0] * w[0] + ahead * w[1], atol=1e-5)


def test_spectral_norm_leaves_a_largest_singular_value_of_one(static):
    found = static(nn.spectral_norm(data("x", [5, 5]), power_iters=100), x=X[0, 0])
    assert np.linalg.norm(found, 2) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("dim", [None, 1])
def test_a_normalised_weight_starts_as_its_direction(static, dim):
    y = nn.fc(data("x", [None, 5]), 3, weight_attr=paddle.static.WeightNormParamAttr(dim, "w"))
    pairs = paddle.static.append_backward(y.sum())
    found, v, g = static([y, "w_v", "w_g"], x=X[0, 0])
    assert {p.name for p, _ in pairs} == {"w_v", "w_g", "fc_0.b_0"}
    assert_allclose(g, np.linalg.norm(v, axis=dim and 0, keepdims=True), rtol=1e-5)
    assert_allclose(found, X[0, 0] @ v, atol=1e-5)


def test_static_pylayer_uses_the_given_gradient(static):
    x = data("x", [None, 5])
    x.stop_gradient = False
    y = nn.static_pylayer(paddle.exp, [x], lambda grad: grad * x * 3)
    found, grad = static([y, *paddle.static.gradients(y, x)], x=X[0, 0])
    assert_allclose(found, np.exp(X[0, 0]), rtol=1e-5)
    assert_allclose(grad, 3 * X[0, 0], rtol=1e-5)


def test_auc_is_kept_for_all_batches_and_for_the_last(static):
    total, recent, _ = paddle.static.auc(data("p", [None, 1]), data("y", [None, 1], "int64"))
    labels = np.array([[0], [1]])
    assert static([total, recent], p=np.float32([[0.1], [0.4]]), y=labels) == [1, 1]
    assert static([total, recent], p=np.float32([[0.8], [0.6]]), y=labels) == [0.5, 0]


@pytest.mark.parametrize(("release", "second"), [("3.3", 0), ("2.6", 0.5)])
def test_a_saved_model_computes_auc(static, tmp_path, paddle_version, release, second):
    """As in Paddle, only the older format keeps the counts from one run to the next."""
    paddle_version(release)
    feeds = [data("p", [None, 1]), data("y", [None, 1], "int64")]
    total, path = paddle.static.auc(*feeds)[0], str(tmp_path / "model")
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model(path, feeds, [total], executor)
    program, _, fetches = paddle.static.load_inference_model(path, executor)
    for scores, expected in [([[0.1], [0.4]], 1), ([[0.8], [0.6]], second)]:
        feed = {"p": np.float32(scores), "y": np.array([[0], [1]])}
        assert executor.run(program, feed, fetches) == [expected]


def test_auc_leaves_out_a_batch_of_no_weight(static):
    scores, labels = data("p", [None, 1]), data("y", [None, 1], "int64")
    total, recent, _ = paddle.static.auc(scores, labels, ins_tag_weight=paddle.zeros([1, 1]))
    assert static([total, recent], p=np.float32([[0.1], [0.4]]), y=np.array([[0], [1]])) == [0, 1]


def test_server_operators_are_refused_by_name():
    with pytest.raises(NotImplementedError, match="sparse_embedding"):
        nn.sparse_embedding(None)
