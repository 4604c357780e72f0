import math

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn


def with_gradients(*grads):
    parameters = [paddle.create_parameter([len(grad)], "float32") for grad in grads]
    for parameter, grad in zip(parameters, grads, strict=True):
        parameter.backward(paddle.to_tensor(grad))
    return parameters


@pytest.mark.parametrize(("order", "norm"), [(1, 7), (2, 5), (math.inf, 4)])
def test_clipping_by_the_joint_norm(order, norm):
    a, b = with_gradients([3.0, 0.0], [-4.0])
    assert float(nn.utils.clip_grad_norm_([a, b], 100, order)) == norm
    assert float(nn.utils.clip_grad_norm_(iter([a, b]), 1, order)) == norm
    np.testing.assert_allclose(b.grad, [-4 / norm], rtol=1e-5)


def test_a_norm_that_is_not_finite_can_be_an_error():
    with pytest.raises(RuntimeError, match="non-finite"):
        nn.utils.clip_grad_norm_(with_gradients([math.nan]), 1, error_if_nonfinite=True)


def test_clipping_by_value():
    (parameter,) = with_gradients([3.0, 0.5, -4.0])
    nn.utils.clip_grad_value_(parameter, 1)
    assert parameter.grad.tolist() == [1, 0.5, -1]
    with pytest.raises(ValueError, match="negative"):
        nn.utils.clip_grad_value_(parameter, -1)


def test_a_function_is_also_in_the_module_of_its_name():
    from paddleshim.nn.utils.clip_grad_norm_ import clip_grad_norm_

    assert nn.utils.clip_grad_norm_ is clip_grad_norm_


def test_parameters_go_through_a_vector():
    source, target = nn.Linear(2, 3), nn.Linear(2, 3)
    vector = nn.utils.parameters_to_vector(source.parameters())
    nn.utils.vector_to_parameters(vector, target.parameters())
    np.testing.assert_array_equal(target.weight, source.weight)
    with pytest.raises(ValueError, match="9 elements"):
        nn.utils.vector_to_parameters(vector[:8], target.parameters())


@pytest.mark.parametrize(("dim", "shape"), [(0, [3]), (1, [2]), (-2, [4]), (-1, []), (None, [])])
def test_weight_norm_splits_length_from_direction(dim, shape):
    layer, x = nn.Conv2D(2, 3, [4, 1], bias_attr=False), paddle.rand([1, 2, 4, 2])
    before = layer(x).numpy()
    nn.utils.weight_norm(layer, dim=dim)
    assert list(layer.state_dict()) == ["weight_v", "weight_g"]
    assert layer.weight_g.shape == shape
    layer.weight_v.set_value(layer.weight_v * 5)
    layer.weight_g.set_value(layer.weight_g * 2)
    layer(x).backward()
    assert layer.weight_g.grad.numpy().all()
    nn.utils.remove_weight_norm(layer)
    assert list(layer.state_dict()) == ["weight"]
    np.testing.assert_allclose(layer(x), 2 * before, atol=1e-5)


def test_spectral_norm_converges_in_training_and_rests_in_evaluation():
    layer, x = nn.utils.spectral_norm(nn.Linear(3, 4), n_power_iterations=10), paddle.ones([3])
    assert list(layer.state_dict()) == ["bias", "weight_orig", "weight_u", "weight_v"]
    start = layer.weight_u.numpy()
    layer.eval()(x)
    np.testing.assert_array_equal(layer.weight_u, start)
    sum(layer.train()(x) for _ in range(10)).backward()
    assert np.linalg.norm(layer.weight.numpy(), 2) == pytest.approx(1, abs=1e-4)
    assert layer.weight_orig.grad.numpy().any()
    with pytest.raises(RuntimeError, match="already"):
        nn.utils.spectral_norm(layer)
