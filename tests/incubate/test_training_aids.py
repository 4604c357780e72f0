"""Averaging optimisers, structured pruning, and the smaller things in `paddle.incubate`."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import incubate
from paddleshim.incubate import asp


def falling_weight():
    """A parameter that each step of the optimiser lowers by one."""
    weight = paddle.create_parameter([1], "float32", is_bias=True)
    return weight, paddle.optimizer.SGD(1.0, [weight])


LOOKED_AHEAD = [-1, -2, -2, -3, -4, -3.5]


def test_look_ahead():
    weight, inner = falling_weight()
    optimizer = incubate.LookAhead(inner, 0.5, 3)
    for expected in LOOKED_AHEAD:
        weight.sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        assert weight.item() == expected


def test_look_ahead_in_a_program(static):
    weight, inner = falling_weight()
    incubate.LookAhead(inner, 0.5, 3).minimize(weight.sum())
    assert [static(weight.name).item() for _ in LOOKED_AHEAD] == LOOKED_AHEAD


def test_an_average_spans_the_open_window_and_the_one_before():
    weight, inner = falling_weight()
    average = incubate.ModelAverage(0.1, [weight], 2, 4)
    for step, expected in enumerate([-1, -1.5, -2, -3.5, -4], 1):
        weight.sum().backward()
        inner.step()
        average.step()
        inner.clear_grad()
        with average.apply():
            assert weight.item() == expected
        assert weight.item() == -step


def test_an_average_in_a_program(static):
    weight, inner = falling_weight()
    inner.minimize(weight.sum())
    average = incubate.ModelAverage(0.1, None, 2, 4)
    for _ in range(5):
        static(weight.name)
    held = paddle.static.global_scope().find_var(weight.name).get_tensor
    with average.apply(paddle.static.Executor()):
        assert np.array(held()) == -4
    assert np.array(held()) == -5


@pytest.mark.parametrize("algorithm", list(asp.MaskAlgo))
def test_masks_keep_the_largest_elements(algorithm):
    kept = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1]])
    matrix = np.random.default_rng(0).normal(size=[8, 4]) / 10 - np.tile(kept, (2, 1))
    mask = asp.create_mask(matrix, algorithm)
    np.testing.assert_array_equal(mask, np.tile(kept, (2, 1)))
    method = asp.CheckMethod.get_checking_method(algorithm)
    assert (asp.check_sparsity(mask, method), asp.check_sparsity(matrix, method)) == (True, False)


def test_pruned_weights_stay_zero():
    net = paddle.nn.Sequential(paddle.nn.Conv2D(4, 2, 1), paddle.nn.Linear(4, 4))
    asp.set_excluded_layers([net[1].full_name()])
    optimizer = asp.decorate(paddle.optimizer.SGD(0.1, net.parameters()))
    assert list(asp.prune_model(net)) == [net[0].weight.name]
    net(paddle.rand([1, 4, 2, 4])).sum().backward()
    optimizer.step()
    assert (net[0].weight != 0).sum(1).flatten().tolist() == [2, 2]
    assert asp.calculate_density(net[1].weight) == 1
    optimizer.set_state_dict(optimizer.state_dict())


def test_pruned_weights_stay_zero_in_a_program(static):
    layer, feed = paddle.nn.Linear(8, 2), np.ones([1, 8], "float32")
    asp.decorate(paddle.optimizer.SGD(0.1)).minimize(layer(paddle.static.data("x", [1, 8])).sum())
    assert asp.calculate_density(static(layer.weight.name, x=feed)) == 1
    asp.prune_model(paddle.static.default_main_program())
    assert asp.calculate_density(static(layer.weight.name, x=feed)) == 0.5


def test_two_hops_through_a_graph():
    row, colptr = paddle.to_tensor([1, 3, 2, 0, 0, 1]), paddle.to_tensor([0, 2, 4, 5, 6])
    sources, targets, nodes, starts, edges = incubate.graph_khop_sampler(
        row, colptr, paddle.to_tensor([1]), [-1, -1], paddle.arange(6), True
    )
    assert (nodes.tolist(), starts.tolist(), edges.tolist()) == ([1, 0, 2, 3], [0], [2, 3, 0, 1, 4])
    assert nodes[sources].flatten().tolist() == row[edges].tolist()
    assert nodes[targets].flatten().tolist() == [1, 1, 0, 0, 2]


def test_a_softmax_that_cannot_see_ahead():
    y = incubate.softmax_mask_fuse_upper_triangle(paddle.ones([1, 1, 2, 2]))
    assert y.tolist() == [[[[1, 0], [0.5, 0.5]]]]


def test_a_layer_that_only_predicts():
    layer = incubate.inference(paddle.nn.Linear(2, 2))
    assert incubate.jit.is_inference_mode(layer)
    assert layer(paddle.ones([1, 2])).stop_gradient


def test_tuning_settings_of_the_wrong_type_change_nothing():
    with pytest.warns(UserWarning, match="enable is left alone"):
        incubate.autotune.set_config({"kernel": {"enable": 1}})
    assert paddle.get_flags("FLAGS_use_autotune") == {"FLAGS_use_autotune": False}


def test_rows_are_shuffled_and_columns_picked():
    x = paddle.arange(24.0).reshape([2, 4, 3])
    rows, shuffled = x.flatten(0, 1), incubate.layers.shuffle_batch(x, 1).flatten(0, 1)
    assert sorted(shuffled.tolist()) == rows.tolist() != shuffled.tolist()
    assert incubate.layers.partial_concat([rows, -rows], -2, 1)[0].tolist() == [1, -1]
    assert incubate.layers.partial_sum([rows, rows], 1)[0].tolist() == [2, 4]


def test_the_switch_for_tuning_layouts_reads_back():
    for enable in (True, False):
        paddle.incubate.autotune.set_config({"layout": {"enable": enable}})
        assert paddle.base.core.use_layout_autotune() is enable
