"""Mixed precision. The CPU stands in for an accelerator, where Paddle would turn it off."""

import numpy as np
import pytest

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import amp, nn
from paddleshim._core import autocast as _policy
from paddleshim.optimizer import SGD, Adam
from paddleshim.static import amp as static_amp

X = np.sin(np.arange(12, dtype="float32")).reshape(4, 3)


@pytest.fixture
def accelerator(monkeypatch):
    monkeypatch.setattr(_policy, "accelerated", lambda: True)
    with amp.auto_cast():  # a scaler goes by the dtype that was last asked for
        pass


def linear(value=0.3):
    return nn.Linear(3, 3, nn.initializer.Constant(value))


def test_the_cpu_stays_in_float32_in_eager_mode():
    layer = amp.decorate(linear(), level="O2")
    with pytest.warns(UserWarning, match="no effect"), amp.auto_cast():
        assert layer(paddle.to_tensor(X)).dtype == paddle.float32
        assert not amp.is_autocast_enabled()
    with pytest.warns(UserWarning, match="no effect"):
        scaler = amp.GradScaler()
    assert (scaler.scale(paddle.ones([1])).item(), scaler.state_dict()) == (1, {})
    assert (amp.is_float16_supported("cpu"), amp.is_bfloat16_supported("cpu")) == (False, True)


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        # linear, tanh of it, a sum with float32, softmax, a loss, tanh of float32
        ({}, "hhssss"),
        ({"dtype": "bfloat16"}, "bbssss"),
        ({"level": "OD"}, "hsssss"),
        ({"level": "O2"}, "hhshhs"),
        ({"level": "O2", "use_promote": False}, "hhhhhh"),
        ({"custom_white_list": {"elementwise_add", "softmax"}}, "hhhhss"),
        ({"custom_black_list": ["matmul_v2"]}, "ssssss"),
        ({"custom_black_list": ["tanh"], "level": "O2"}, "hsshhs"),
        ({"enable": False}, "ssssss"),
    ],
)
def test_the_dtype_that_each_operator_runs_in(accelerator, recorded, options, expected):
    if recorded:
        paddle.enable_static()
    x, layer = paddle.assign(X), linear()
    with amp.auto_cast(**options):
        y = layer(x)
        results = [y, y.tanh(), y + x, F.softmax(y), F.mse_loss(y, y), x.tanh()]
        assert (x.astype("float64") @ x.astype("float64").T).dtype == paddle.float64
    letters = {paddle.float16: "h", paddle.bfloat16: "b", paddle.float32: "s"}
    assert "".join(letters[result.dtype] for result in results) == expected


def test_contexts_nest_and_gradients_come_back_in_float32(accelerator):
    layer, x = linear(), paddle.to_tensor(X)
    with amp.auto_cast(dtype=paddle.bfloat16):
        with amp.auto_cast(False):
            assert layer(x).dtype == paddle.float32
        assert amp.get_autocast_dtype() == "bfloat16"
        layer(x).sum().backward()
    assert layer.weight.grad.dtype == paddle.float32
    np.testing.assert_allclose(layer.weight.grad[:, 0], X.sum(0), atol=0.02)


def test_batch_norm_statistics_are_updated_in_float32(accelerator):
    norm = nn.BatchNorm1D(3, momentum=0.0)
    with amp.auto_cast(level="O2", use_promote=False):
        assert norm(paddle.to_tensor(X)).dtype == paddle.float16
    assert norm._mean.dtype == paddle.float32
    np.testing.assert_allclose(norm._mean, X.mean(0), atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"level": "O3"}, {"dtype": "int8"}, {"custom_white_list": ["a"], "custom_black_list": ["a"]}],
)
def test_bad_settings(accelerator, options):
    with pytest.raises(ValueError), amp.auto_cast(**options):
        pass


@pytest.mark.parametrize("master_grad", [False, True])
def test_decorate(accelerator, master_grad):
    net = nn.Sequential(linear(), nn.BatchNorm1D(3), nn.LayerNorm(3), linear(), linear())
    optimizer = Adam(1e-5, parameters=net.parameters())
    options = {"save_dtype": "float32", "master_grad": master_grad, "excluded_layers": net[4]}
    assert amp.decorate(net, optimizer, "O2", **options) == (net, optimizer)
    assert [layer.weight.dtype == paddle.float16 for layer in net] == [1, 0, 0, 1, 0]
    assert {tensor.dtype for tensor in net.state_dict().values()} == {paddle.float32}
    with amp.auto_cast(level="O2"):
        net(paddle.to_tensor(X)).sum().backward()
    assert net[3].bias.grad.dtype == (paddle.float32 if master_grad else paddle.float16)
    optimizer.step()
    master = optimizer.state_dict()["master_weights"][net[3].bias.name]
    np.testing.assert_allclose(master, -1e-5, rtol=1e-5)


FACTORS = [1.0, 1.0, np.inf, 1.0, np.nan, np.inf, 1.0]
SCALES = [8, 16, 16, 16, 16, 8, 8]
SCALING = {"init_loss_scaling": 8.0, "incr_every_n_steps": 2, "decr_every_n_nan_or_inf": 2}


@pytest.mark.parametrize("by_minimize", [False, True])
def test_the_scaler_skips_overflows_and_adapts(accelerator, by_minimize):
    layer, scaler = linear(), amp.GradScaler(**SCALING)
    optimizer = SGD(1.0, [layer.bias])
    for factor, scale in zip(FACTORS, SCALES, strict=True):
        loss = scaler.scale(layer.bias.sum() * factor)
        loss.backward()
        if by_minimize:
            scaler.minimize(optimizer, loss)
        else:
            scaler.step(optimizer)
            scaler.update()
        optimizer.clear_grad()
        state, scaler = scaler.state_dict(), amp.GradScaler()
        scaler.load_state_dict(state)
        assert state["scale"].tolist() == [scale]
    np.testing.assert_array_equal(layer.bias, -4)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("factor", [2.0, np.inf, np.nan])
def test_gradients_are_unscaled_once(accelerator, dtype, factor):
    x = paddle.to_tensor([1.0], dtype, stop_gradient=False)
    optimizer, scaler = SGD(1.0, [x]), amp.GradScaler(**SCALING)
    scaler.scale(x * factor).backward()
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match="unscale_"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    assert x.item() == (-1 if factor == 2 else 1)


@pytest.mark.parametrize("by_scaler", [False, True])
def test_static_scaling_skips_overflows_and_adapts(static, by_scaler):
    layer, optimizer = linear(), Adam(1.0)
    with amp.auto_cast():
        loss = (layer.bias * paddle.static.data("factor", [1])).sum()
    if by_scaler:
        scaler = amp.GradScaler(**SCALING)
        scaler.minimize(optimizer, scaler.scale(loss))
    else:
        static_amp.decorate(optimizer, **SCALING).minimize(loss)
    scales = [static("loss_scaling_0", factor=np.float32([f])).item() for f in FACTORS]
    assert scales == SCALES
    np.testing.assert_allclose(static(layer.bias, factor=np.float32([np.inf])), -4, rtol=1e-5)


def half(array):
    return array.astype("float16").astype("float32")


@pytest.mark.parametrize(
    ("options", "rounded"),
    [
        ({}, True),
        ({"level": "O2"}, True),
        ({"level": "O0"}, False),
        ({"use_pure_fp16": True}, False),  # nothing is under fp16_guard
        ({"use_pure_fp16": True, "use_fp16_guard": False}, True),
        ({"amp_lists": static_amp.CustomOpLists(custom_black_list=["matmul_v2"])}, False),
        ({"amp_lists": static_amp.CustomOpLists(custom_black_varnames=["x"])}, False),
    ],
)
def test_casts_are_inserted_into_a_recorded_program(static, options, rounded):
    layer = linear()
    y = layer(paddle.static.data("x", [None, 3]))
    optimizer = static_amp.decorate(SGD(1.0), init_loss_scaling=4.0, **options)
    optimizer.minimize(F.relu(y + 5).sum())
    optimizer.amp_init(paddle.CPUPlace())
    found, weight = static([y, layer.weight], x=X)
    assert (found.dtype, weight.dtype) == (np.float32, np.float32)
    assert (found == half(found)).all() == rounded
    np.testing.assert_allclose(found[:, 0], 0.3 * X.sum(1), atol=2e-3)
    np.testing.assert_allclose(weight[:, 0], 0.3 - X.sum(0), atol=2e-3)


def test_only_guarded_operators_use_half_precision(static):
    x = paddle.static.data("x", [None, 3])
    outside = linear()(x)
    with static_amp.fp16_guard():
        inside = linear()(x)
    static_amp.decorate(SGD(1.0), use_pure_fp16=True).minimize((outside + inside).mean())
    assert [(y == half(y)).all() for y in static([outside, inside], x=X)] == [False, True]


@pytest.mark.parametrize("by_flag", [False, True])
def test_gradients_still_stop_where_they_were_told_to(static, by_flag):
    first, second = linear(), linear()
    hidden = first(paddle.static.data("x", [None, 3]))
    hidden.stop_gradient = by_flag
    optimizer = static_amp.decorate(SGD(1.0), init_loss_scaling=1.0)
    _, pairs = optimizer.minimize(second(hidden).sum(), no_grad_set=None if by_flag else {hidden})
    assert [param.name for param, _ in pairs] == [second.bias.name, second.weight.name]
    np.testing.assert_allclose(static([first.bias, second.bias], x=X), [[0] * 3, [-4] * 3])


def test_a_model_with_a_gradient_and_a_branch_in_it(static):
    layer, x = linear(), paddle.static.data("x", [None, 3])
    hidden = layer(x)
    (slope,) = paddle.static.gradients(layer(hidden).sum(), hidden)
    loss = paddle.static.nn.cond(slope.sum() > 0, lambda: (slope + hidden).sum(), hidden.sum)
    static_amp.decorate(SGD(1.0), init_loss_scaling=1.0).minimize(loss)
    found, weight = static([slope, layer.weight], x=X)
    np.testing.assert_allclose(found, 0.9, atol=1e-3)
    np.testing.assert_allclose(weight[:, 0], 0.3 - 4 - X.sum(0), atol=1e-2)
