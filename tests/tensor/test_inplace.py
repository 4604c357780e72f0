"""The twins that leave their result in a tensor. The tables check their values."""

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim._core.tensor import wrap


def test_a_write_reaches_the_tensor_that_a_view_came_from():
    x = paddle.ones([2, 2])
    x[0].scale_(3.0).cumsum_(0)
    assert x.tolist() == [[3, 6], [1, 1]]


def test_a_trainable_leaf_is_written_only_without_gradients():
    x = paddle.to_tensor([1.0], stop_gradient=False)
    with pytest.raises(ValueError, match="leaf"):
        x.exp_()
    with paddle.no_grad():
        x.add_(x)
    assert (x.tolist(), x.is_leaf, x.stop_gradient) == ([2], True, False)


def test_the_gradient_uses_the_elements_before_the_write():
    x = paddle.to_tensor([3.0], stop_gradient=False)
    y = x * 1
    y.multiply_(y).backward()
    assert x.grad.tolist() == [6]


@pytest.mark.parametrize("name", ["add_", "equal_"])
def test_the_tensor_may_not_grow(name):
    with pytest.raises(ValueError, match="does not fit"):
        getattr(paddle.ones([2]), name)(paddle.ones([3, 2]))


def test_a_comparison_leaves_booleans():
    x = paddle.to_tensor([1.0, 2.0])
    assert x.equal_(paddle.ones([2])) is x
    assert (x.dtype, x.tolist()) == (paddle.bool, [True, False])


def test_a_running_sum_keeps_the_dtype_and_flattens_without_an_axis():
    x = paddle.ones([2, 2], "int32")
    x.cumsum_()
    assert (x.dtype, x.tolist()) == (paddle.int32, [1, 2, 3, 4])


def test_where_writes_to_its_second_argument():
    x = paddle.to_tensor([1.0, 2.0])
    assert paddle.where_(x > 1, x, -x) is x
    assert x.tolist() == [-1, 2]


def test_a_write_rebinds_a_variable(static):
    x = paddle.static.data("x", [1])
    y = x * 2
    before = y + 0
    paddle.increment(y)
    assert [a.item() for a in static([before, y], x=np.ones(1, "float32"))] == [2, 3]


def test_every_write_counts_towards_the_version():
    x = paddle.rand([2, 3])
    writes = [lambda: x.reshape_([6]), lambda: x.add_(x), lambda: x.less_than_(x), x.set_]
    for count, write in enumerate(writes):
        assert x.inplace_version == count
        write()
    assert x.inplace_version == len(writes)


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda x, y: x.multiply_(y), [40, 126]),
        (lambda x, y: x.add_(y).scale_(3.0).add_(y), [138, 198]),
        (lambda x, y: x.__setitem__(0, y[1]), [0, 14]),
    ],
)
def test_a_constant_that_is_overwritten_gets_the_gradient_of_its_old_elements(write, expected):
    x, y = paddle.to_tensor([5.0, 7.0]), paddle.to_tensor([2.0, 3.0], stop_gradient=False)
    write(x, y)
    loss = (x * x).sum()
    paddle.grad(loss, y, retain_graph=True)
    assert x.grad is None
    loss.backward(retain_graph=True)
    assert (x.grad.tolist(), x.is_leaf) == (expected, False)
    loss.backward(retain_graph=True)
    assert (x.grad / 2).tolist() == expected
    x.clear_grad()
    loss.backward()
    assert x.grad.tolist() == expected


def test_a_write_that_takes_gradients_clears_stop_gradient_for_the_old_elements_too():
    leaf, source, y = (paddle.to_tensor([1.0], stop_gradient=False) for _ in range(3))
    (10 * leaf).backward()
    result = 2 * source
    leaf.stop_gradient = result.stop_gradient = True
    (leaf.add_(y) + result.add_(y)).backward()
    assert (leaf.grad.item(), source.grad.item(), result.grad) == (11, 2, None)


def test_a_constant_is_overwritten_under_torchs_transforms():
    def function(y):
        x = paddle.ones([2])
        x[0] = wrap(y * y)
        return x._t.sum()

    assert torch.func.grad(function)(torch.tensor(3.0)) == 6
