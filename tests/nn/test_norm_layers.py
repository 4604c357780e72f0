import copy

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core.tensor import wrap

X = np.array([[1.0, 2.0], [3.0, 6.0], [8.0, 1.0]], "float32")


def test_running_statistics_keep_momentum_and_track_the_biased_variance():
    layer = nn.BatchNorm1D(2, momentum=0.8)
    layer(paddle.to_tensor(X))
    np.testing.assert_allclose(layer._mean, 0.2 * X.mean(0), rtol=1e-6)
    np.testing.assert_allclose(layer._variance, 0.8 + 0.2 * X.var(0), rtol=1e-6)


@pytest.mark.parametrize(
    ("training", "use_global_stats", "tracks"),
    [(True, None, True), (False, None, False), (True, True, False), (False, False, True)],
)
def test_use_global_stats_overrules_the_mode(training, use_global_stats, tracks):
    layer = nn.BatchNorm1D(2, use_global_stats=use_global_stats).train(training)
    y = layer(paddle.to_tensor(X))
    assert layer._mean.numpy().any() == tracks
    np.testing.assert_allclose(y, (X - X.mean(0)) / X.std(0) if tracks else X, atol=1e-4)


def test_a_later_update_does_not_reach_an_earlier_gradient():
    layer, x = nn.BatchNorm1D(2).eval(), paddle.to_tensor(X, stop_gradient=False)
    y = layer(x)
    layer.train()(x)
    y.backward()
    np.testing.assert_allclose(x.grad, np.ones_like(X), rtol=1e-4)


def test_a_program_tracks_statistics_and_its_test_clone_uses_them(static):
    layer = nn.BatchNorm(2, momentum=0.5)
    y = layer(paddle.static.data("x", [None, 2], "float32"))
    test = paddle.static.default_main_program().clone(for_test=True)
    static(y, x=X)
    for _ in range(2):
        (got,) = paddle.static.Executor().run(test, {"x": X}, [y])
        want = (X - X.mean(0) / 2) / np.sqrt((1 + X.var(0)) / 2)
        np.testing.assert_allclose(got, want, rtol=1e-4)


def test_statistics_are_tracked_under_a_gradient_transform_and_refused_under_vmap():
    layer, x = nn.BatchNorm1D(2, momentum=0.0), torch.tensor(X)
    torch.func.grad(lambda x: layer(wrap(x))._t.sum())(x)
    np.testing.assert_allclose(layer._variance, X.var(0), rtol=1e-6)
    with pytest.raises(ValueError, match="under vmap"):
        torch.func.vmap(lambda x: layer(wrap(x))._t)(x.expand(4, 3, 2))


def test_names_and_frozen_statistics():
    found = [(k, p.name, p.stop_gradient) for k, p in nn.BatchNorm2D(1).state_dict().items()]
    assert found == [
        ("weight", "batch_norm2d_0.w_0", False),
        ("bias", "batch_norm2d_0.b_0", False),
        ("_mean", "batch_norm2d_0.w_1", True),
        ("_variance", "batch_norm2d_0.w_2", True),
    ]
    assert nn.BatchNorm1D(1, name="bn")._variance.name == "bn_variance"
    assert list(nn.InstanceNorm2D(1).state_dict()) == ["scale", "bias"]
    assert nn.LayerNorm([2, 3]).weight.shape == [6]


@pytest.mark.parametrize("make", [nn.BatchNorm1D, nn.LayerNorm, lambda n: nn.GroupNorm(1, n)])
def test_bfloat16_input_with_float32_parameters(make):
    layer, x = make(2), paddle.to_tensor(X)
    y = layer(x.astype("bfloat16"))
    assert y.dtype == paddle.bfloat16
    np.testing.assert_allclose(y.astype("float32"), layer(x), atol=0.02)


def test_conversion_to_sync_batch_norm_keeps_parameters_and_results():
    plain = nn.Sequential(nn.BatchNorm1D(2, bias_attr=False), nn.BatchNorm1D(2).eval())
    twin, weight = copy.deepcopy(plain), plain[0].weight
    synced = nn.SyncBatchNorm.convert_sync_batchnorm(plain)
    assert all(type(layer) is nn.SyncBatchNorm for layer in synced)
    assert synced[0].weight is weight
    np.testing.assert_allclose(synced(paddle.to_tensor(X)), twin(paddle.to_tensor(X)))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("transposed", ["input", "gradient"])
def test_batch_norm_of_one_image_that_was_a_row_of_tokens(training, transposed):
    layer = nn.BatchNorm2D(4).train(training)
    tokens = {name: paddle.randn([1, 6, 4]) for name in ("input", "gradient")}
    tokens["input"].stop_gradient = False
    views = {name: t.transpose([0, 2, 1]).reshape([1, 4, 2, 3]) for name, t in tokens.items()}
    copies = {name: view.clone() for name, view in views.items()}
    results = [
        paddle.grad(layer(given["input"]), [given["input"], layer.weight], given["gradient"])
        for given in (copies, {**copies, transposed: views[transposed]})
    ]
    for expected, actual in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
