"""`jit.to_static` gives eager results."""

import copy

import pytest

import paddleshim as paddle
from paddleshim import jit


class Branching(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.scale = self.create_parameter([1], is_bias=True)

    @jit.to_static(input_spec=[paddle.static.InputSpec([None])], full_graph=True)
    def forward(self, x):
        return self.shift(x) if x.sum() > 0 else -x

    @jit.not_to_static
    def shift(self, x):
        return x + self.scale


def test_a_method_keeps_both_branches_and_gradients():
    net = Branching()
    net(paddle.ones([2])).sum().backward()
    assert net.scale.grad.tolist() == [2]
    assert net(-paddle.ones([1])).tolist() == [1]
    assert net.forward.class_instance is net and "self.shift" in net.forward.code


def test_a_copy_of_a_layer_runs_its_own_parameters():
    net = Branching()
    assert jit.to_static(net) is net
    twin = copy.deepcopy(net)
    twin.scale.set_value(paddle.ones([1]))
    assert [float(layer(paddle.ones([1]))) for layer in (net, twin)] == [1, 2]
    assert net.forward.rollback() == net.forward


def test_bad_input():
    with pytest.raises(TypeError, match="function or a Layer"):
        jit.to_static(3)
    with pytest.raises(TypeError, match="input_spec"):
        jit.to_static(abs, input_spec=3)
