"""Quantising whole models."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn
from paddleshim.nn.quant.format import LinearQuanterDequanter
from paddleshim.quantization import PTQ, QAT, QuantConfig, quanter
from paddleshim.quantization.observers import (
    AbsmaxObserver,
    AbsmaxObserverLayer,
    GroupWiseWeightObserver,
)
from paddleshim.quantization.quanters import FakeQuanterWithAbsMaxObserver


def model():
    inner = nn.Sequential(nn.Flatten(), nn.quant.Stub(), nn.Linear(8, 3))
    return nn.Sequential(nn.Conv2D(1, 2, 2), nn.ReLU(), inner)


def test_training_with_rounding_learns_and_converts():
    factory, plain, x = FakeQuanterWithAbsMaxObserver(), model(), paddle.randn([4, 1, 3, 3])
    qat = QAT(QuantConfig(factory, factory))
    net = qat.quantize(plain)
    assert type(plain[0]) is nn.Conv2D
    assert list(net[0].state_dict())[:3] == ["weight", "bias", "weight_quanter._scale"]
    optimizer, losses = paddle.optimizer.SGD(0.05, net.parameters()), []
    for _ in range(30):
        losses.append((net(x) - 1).square().mean())
        losses[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
    assert losses[-1] < losses[0] / 4
    final = qat.convert(net.eval())
    assert isinstance(final[1]._observer, LinearQuanterDequanter)
    np.testing.assert_array_equal(final[0].weight, final[0].weight.round())
    np.testing.assert_allclose(final(x), net(x), atol=0.05)


def test_observers_find_the_largest_magnitude_of_all_batches():
    ptq, plain = PTQ(QuantConfig(AbsmaxObserver(), AbsmaxObserver())), model()
    with pytest.raises(AssertionError, match="evaluation mode"):
        ptq.quantize(plain)
    net, x = ptq.quantize(plain.eval()), paddle.randn([4, 1, 3, 3])
    np.testing.assert_array_equal(net(x), plain(x))
    net(x / 2)
    assert net[0].activation_quanter.scales() == x.abs().max()
    final = ptq.convert(net, remain_weight=True)
    np.testing.assert_array_equal(final[0].weight, plain[0].weight)
    np.testing.assert_allclose(final(x), plain(x), atol=0.08)


def test_a_name_overrules_a_class_which_overrules_a_parent():
    net, config = model(), QuantConfig(None, None)
    config.add_layer_config(net[2], AbsmaxObserver(3), AbsmaxObserver(3))
    config.add_type_config([nn.Linear, nn.Conv2D], None, AbsmaxObserver(4))
    config.add_name_config(net[0].full_name(), None, AbsmaxObserver(5))
    PTQ(config).quantize(net.eval(), inplace=True)
    quanters = net[2][1]._observer, net[2][2].weight_quanter, net[0].weight_quanter
    assert [each.bit_length() for each in quanters] == [3, 4, 5]
    assert type(net[1]) is nn.ReLU


def test_groups_of_rows_have_their_own_scales():
    net, ptq = (
        nn.Sequential(nn.Linear(128, 2)),
        PTQ(QuantConfig(None, GroupWiseWeightObserver(4, 64))),
    )
    weight, observed = net[0].weight.numpy(), ptq.quantize(net.eval())
    observed(paddle.ones([1, 128]))
    scales = abs(weight).reshape(2, 64, 2).max(1).repeat(64, 0)
    np.testing.assert_array_equal(ptq.convert(observed)[0].weight, np.round(weight / scales * 7))


@quanter("Custom")
class CustomLayer(AbsmaxObserverLayer):
    pass


def test_a_decorated_quanter_gets_a_factory():
    made = globals()["Custom"](quant_bits=5)._instance(nn.ReLU())
    assert (type(made), made.bit_length()) == (CustomLayer, 5)


def test_an_output_scale_is_a_decaying_mean_that_stops_in_evaluation():
    layer = nn.quant.quant_layers.MAOutputScaleLayer(nn.Identity(), 0.5)
    for value in (-4.0, 1.0):
        assert layer(paddle.to_tensor([value])) == value
    layer.eval()(paddle.to_tensor([9.0]))
    assert layer._ma_output_scale._scale == (0.5 * 4 + 1) / 1.5


def test_quantised_models_are_saved(tmp_path):
    ptq, x = PTQ(QuantConfig(AbsmaxObserver(), AbsmaxObserver())), paddle.randn([2, 1, 3, 3])
    observed = ptq.quantize(model().eval())
    observed(x)
    older = nn.quant.quant_layers.QuantizedConv2D(model()[0], 4, 4, 0.9, "channel_wise_abs_max")
    for net in (ptq.convert(observed), older.eval()):
        paddle.jit.save(net, str(tmp_path / "net"), [paddle.static.InputSpec([None, 1, 3, 3])])
        np.testing.assert_allclose(paddle.jit.load(str(tmp_path / "net"))(x), net(x), atol=1e-5)
