"""What `to_static(full_graph=True)` changes in a function's meaning. The answers are Paddle's."""

import copy

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import inference, jit, nn
from paddleshim.static import InputSpec


def casts(x):
    return int(x), float(x), bool(x)


def cube_slope(x):
    return paddle.grad(x * x * x, x)[0]


@pytest.mark.parametrize("saved", [False, True])
def test_builtins_cast_a_tensor(tmp_path, saved):
    function = jit.to_static(casts, [InputSpec([2], "float64")], full_graph=True)
    if saved:
        jit.save(function, tmp_path / "m")
        function = jit.load(tmp_path / "m")
    results = function(paddle.to_tensor([-2.5, 0], "float64"))
    assert [r.dtype for r in results] == [paddle.int32, paddle.float32, paddle.bool]
    assert [r.tolist() for r in results] == [[-2, 0], [-2.5, 0], [True, False]]


def test_other_values_and_other_functions_convert_as_in_python():
    assert jit.to_static(casts, full_graph=True)(2.5) == (2, 2.5, True)
    assert list(map(type, jit.to_static(casts)(paddle.to_tensor(2.5)))) == [int, float, bool]


def test_a_shadowed_builtin_is_called():
    @jit.to_static(full_graph=True)
    def convert(x, int=paddle.exp):
        return float(int(x))

    assert convert(paddle.zeros([2])).tolist() == [1, 1]


def test_float_and_item_pass_gradients_and_numpy_does_not():
    class Net(nn.Layer):
        @jit.to_static(full_graph=True)
        def forward(self, x):
            return 2 * float(x) + 3 * x.item() + 5 * x.numpy() + np.ones(1).item()

    x = paddle.to_tensor([1.0], stop_gradient=False)
    y = Net()(x)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([11], [5])


def test_a_gradient_has_a_gradient_only_in_a_whole_graph():
    x = paddle.to_tensor([2.0], stop_gradient=False)
    jit.to_static(cube_slope, full_graph=True)(x).backward()
    assert x.grad.tolist() == [12]
    assert jit.to_static(cube_slope)(x).stop_gradient
    paddle.base.core._set_prim_all_enabled(True)
    try:
        assert not jit.to_static(cube_slope)(x).stop_gradient
    finally:
        paddle.base.core._set_prim_all_enabled(False)


def test_the_copy_of_a_function_is_plain_and_that_of_a_layer_has_its_own_weights():
    assert copy.deepcopy(jit.to_static(casts)) is casts
    layer = jit.to_static(nn.Linear(1, 1))
    twin = copy.deepcopy(layer)
    twin.bias.set_value(paddle.ones([1]))
    assert [net(paddle.zeros([1, 1])).item() for net in (layer, twin)] == [0, 1]


class Accumulator(nn.Layer):
    def __init__(self, reads_old=False):
        super().__init__()
        self.total, self.reads_old = paddle.ones([1]), reads_old

    def forward(self, x):
        old, self.total = self.total, self.total + x
        return self.total * 2 + (old if self.reads_old else x)


@pytest.mark.parametrize(("version", "suffix"), [("3.3", "json"), ("2.6", "pdmodel")])
def test_a_saved_model_carries_a_replaced_buffer_on(tmp_path, paddle_version, version, suffix):
    paddle_version(version)
    net, prefix = Accumulator(), str(tmp_path / "m")
    jit.save(net, prefix, [InputSpec([1])])
    assert net.total.item() == 1
    loaded = jit.load(prefix)
    assert [loaded(paddle.ones([1])).item() for _ in range(3)] == [5, 7, 9]
    config = inference.Config(f"{prefix}.{suffix}", f"{prefix}.pdiparams")
    predictor = inference.create_predictor(config)
    assert [predictor.run([paddle.ones([1])])[0].item() for _ in range(3)] == [5, 7, 9]


def test_a_buffer_that_is_read_after_its_replacement_is_refused(tmp_path):
    with pytest.raises(NotImplementedError, match="old one is not used"):
        jit.save(Accumulator(reads_old=True), tmp_path / "m", [InputSpec([1])])
