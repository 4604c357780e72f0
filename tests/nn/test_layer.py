import copy
import pickle

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn


class MyNetV2(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = self.again = nn.Linear(2, 2)
        self.scale = self.create_parameter([2])
        self.scratch = paddle.ones([1])
        self.register_buffer("steps", paddle.zeros([1], "int64"))
        self.rest = nn.Sequential(nn.ReLU(), nn.Linear(2, 1, bias_attr=False))

    def forward(self, x):
        return self.rest(self.first(x) * self.scale)


def test_names_and_keys_are_paddles():
    net = MyNetV2()
    assert [(key, p.name) for key, p in net.named_parameters()] == [
        ("scale", "my_net_v2_0.w_0"),
        ("first.weight", "linear_0.w_0"),
        ("first.bias", "linear_0.b_0"),
        ("rest.1.weight", "linear_1.w_0"),
    ]
    shared = ["first.weight", "first.bias", "again.weight", "again.bias"]
    assert list(net.state_dict()) == ["scale", "steps", *shared, "rest.1.weight"]
    assert [key for key, _ in net.named_buffers()] == ["scratch", "steps"]


def test_repr():
    assert repr(nn.Sequential(nn.LayerList([nn.Tanh()]))) == (
        "Sequential(\n  (0): LayerList(\n    (0): Tanh()\n  )\n)"
    )


@pytest.mark.parametrize("name", ["scale", "first", "steps"])
def test_a_registered_attribute_keeps_its_kind(name):
    net = MyNetV2()
    with pytest.raises(TypeError, match=name):
        setattr(net, name, 1)
    setattr(net, name, None)
    assert getattr(net, name) is None


def test_loading_reports_what_it_skipped():
    layer = nn.Linear(1, 2)
    with pytest.warns(UserWarning, match="weight"):
        keys = layer.set_state_dict({"bias": np.ones(2, "float32"), "extra": 1})
    assert (keys, layer.bias.tolist()) == ((["weight"], ["extra"]), [1, 1])


def test_a_wrong_dtype_changes_nothing():
    layer = nn.Linear(1, 1)
    before = layer.weight.tolist()
    with pytest.raises(AssertionError, match="bias"):
        layer.set_state_dict({"weight": paddle.zeros([1, 1]), "bias": np.ones(1)})
    assert layer.weight.tolist() == before


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_copies_are_equal_and_independent(clone):
    net, x = MyNetV2(), paddle.rand([3, 2])
    twin = clone(net)
    assert twin(x).tolist() == net(x).tolist() and twin.first is twin.again
    twin(x).sum().backward()
    assert twin.scale.grad is not None and net.scale.grad is None


def test_casting_keeps_the_optimisers_parameters():
    net = MyNetV2()
    optimizer = paddle.optimizer.SGD(1.0, net.parameters())
    net.to(dtype="float64")
    before = net.scale.numpy()
    net.scale.sum().backward()
    optimizer.step()
    np.testing.assert_array_equal(net.scale.numpy(), before - 1)
    assert (net.scale.dtype, net.steps.dtype) == (paddle.float64, paddle.int64)


def test_hooks_change_inputs_and_outputs_until_removed():
    layer, x = nn.Identity(), paddle.ones([])
    before = layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + 1)
    layer.register_forward_post_hook(lambda _, inputs, output: output * 10)
    assert float(layer(x)) == 20
    before.remove()
    assert float(layer(x)) == 10


def test_containers():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    layers = nn.LayerList([a, c])
    layers.insert(1, b)
    del layers[0]
    assert [*layers.named_children()] == [("0", b), ("1", c)] and list(layers[::-1]) == [c, b]
    named = nn.Sequential(("x", a), ("y", b))
    assert named["y"] is named[-1] is named.y
    assert list(nn.LayerDict({"k": nn.Linear(1, 1)}).state_dict()) == ["k.weight", "k.bias"]
    assert list(nn.ParameterList([nn.Parameter(paddle.ones([1]))]).state_dict()) == ["0"]


def test_a_layer_pickled_with_a_plain_training_flag_keeps_its_mode():
    state = {**vars(nn.Dropout()), "training": False}
    del state["_in_training"]
    layer = nn.Dropout.__new__(nn.Dropout)
    layer.__setstate__(state)
    assert not layer.training
