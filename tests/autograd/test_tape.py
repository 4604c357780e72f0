import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim.autograd import PyLayer


def leaf(*values):
    return paddle.to_tensor(list(values), stop_gradient=False)


def test_grad_leaves_the_leaves_alone_and_nests():
    x = leaf(2.0)
    (first,) = paddle.grad(x**3, x, create_graph=True)
    (second,) = paddle.grad(first, x)
    assert (float(first), float(second), x.grad) == (12, 12, None)


def test_an_unused_input():
    x, y = leaf(1.0), leaf(1.0)
    with pytest.raises(ValueError, match=r"input 1.*allow_unused"):
        paddle.grad(x * 2, [x, y])
    assert paddle.grad(x * 2, [x, y], allow_unused=True)[1] is None


def test_no_grad_vars_hold_for_one_call():
    x = leaf(1.0)
    hidden = x * 3
    y = hidden * x
    assert float(paddle.grad(y, x, retain_graph=True, no_grad_vars=hidden)[0]) == 3
    assert float(paddle.grad(y, x)[0]) == 6


def test_a_gradient_does_not_share_memory_with_its_seed():
    x, seed = leaf(1.0, 2.0), paddle.ones([2])
    paddle.grad(x + 1, x, seed)[0][0] = 5
    assert seed.tolist() == [1, 1]


def test_backward_of_several():
    x = leaf(1.0, 2.0)
    paddle.autograd.backward([x * x, x * 3], [None, paddle.to_tensor([1.0, 0.0])])
    assert x.grad.tolist() == [5, 4]


def test_switches_as_contexts_and_decorators():
    x = leaf(1.0)
    for decorate in (paddle.no_grad, paddle.no_grad(), paddle.set_grad_enabled(False).__call__):
        assert decorate(lambda: x * 2)().stop_gradient
    assert paddle.is_grad_enabled()
    with paddle.no_grad():
        with paddle.enable_grad():
            assert not (x * 2).stop_gradient
        with paddle.set_grad_enabled(True):
            assert not (x * 2).stop_gradient
        assert (x * 2).stop_gradient


class ScaledCube(PyLayer):
    """Its gradient is ten times the true one, to show whose is used."""

    @staticmethod
    def forward(ctx, x, factor, *, shift):
        ctx.save_for_backward(x)
        ctx.factor = factor
        return x**3 * factor + shift, "label"

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensor()
        return grad * 30 * x**2 * ctx.factor, grad


def test_py_layer_to_second_order():
    x, shift = leaf(2.0), leaf(1.0)
    y, label = ScaledCube.apply(x, 0.5, shift=shift)
    first, for_shift = paddle.grad(y, [x, shift], create_graph=True)
    (second,) = paddle.grad(first, x)
    assert (float(y), label, float(first), float(for_shift), float(second)) == (
        5,
        "label",
        60,
        1,
        60,
    )


def test_py_layer_in_a_program(static):
    x = paddle.static.data("x", [None])
    x.stop_gradient = False
    y, _ = ScaledCube.apply(x, 0.5, shift=paddle.ones_like(x))
    assert_allclose(static([y, *paddle.static.gradients(y, x)], x=[2.0]), [[5], [60]])


class Remembering(PyLayer):
    """Saves its inputs, a temporary and its output, and shows `look` what comes back."""

    @staticmethod
    def forward(ctx, x, weight, look):
        temporary, y = x + 1, x * weight
        temporary.label, y.label, ctx.look = "temporary", "output", look
        ctx.save_for_backward(x, weight, temporary, y)
        return y

    @staticmethod
    def backward(ctx, grad):
        ctx.look(ctx.saved_tensor())
        return grad, grad


def test_saved_tensors_are_the_saved_objects():
    x, weight, seen = leaf(2.0), paddle.create_parameter([1], "float32"), []
    y = Remembering.apply(x, weight, seen.extend)
    y.backward()
    assert seen[0] is x and seen[1] is weight and seen[3] is y
    assert (seen[2].label, seen[2].tolist(), y.label) == ("temporary", [3], "output")


def test_a_py_layer_keeps_nothing_alive():
    x = leaf(2.0) * 1
    y = Remembering.apply(x, leaf(1.0), len)
    given, output = weakref.ref(x._t.untyped_storage()), weakref.ref(y._t.untyped_storage())
    del x
    y.backward()
    assert given() is None
    unused = weakref.ref(Remembering.apply(y, leaf(1.0), len)._t.untyped_storage())
    del y
    assert output() is None and unused() is None


def test_hooks_carry_what_a_py_layer_saves():
    weight, seen = paddle.create_parameter([1], "float32"), []
    with paddle.autograd.saved_tensors_hooks(np.array, lambda kept: paddle.to_tensor(kept * 10)):
        y = Remembering.apply(x := leaf(2.0), weight, seen.extend)
    y.backward()
    assert (seen[0].tolist(), x.tolist(), seen[1].name) == ([20], [2], weight.name)


def test_py_layer_counts_its_gradients():
    class Short(PyLayer):
        forward = staticmethod(lambda ctx, a, b: a + b)
        backward = staticmethod(lambda ctx, grad: grad)

    with pytest.raises(ValueError, match="must return 2 gradients"):
        Short.apply(leaf(1.0), leaf(1.0)).backward()


def test_saved_tensors_hooks_carry_what_the_tape_keeps():
    x = leaf(3.0)
    with paddle.autograd.saved_tensors_hooks(np.array, lambda kept: paddle.to_tensor(kept * 10)):
        y = x * x
    y.backward()
    assert float(x.grad) == 60


def test_jacobian_and_hessian_of_computed_tensors():
    x, w = leaf(1.0, 2.0), leaf(3.0)
    for_x, for_w = paddle.autograd.jacobian(x * x * w, (x, w))
    assert (for_x.shape, for_x[:].tolist(), for_w[:, 0].tolist()) == (
        [2, 2],
        [[6, 0], [0, 12]],
        [1, 4],
    )
    assert (for_x + 1).tolist() == [[7, 1], [1, 13]]
    assert paddle.autograd.hessian((x**3).sum(), x).tolist() == [[6, 0], [0, 12]]


def test_batched_matrices():
    x = leaf([1.0, 2.0], [3.0, 4.0], [5.0, 6.0])
    assert_allclose(paddle.autograd.jacobian((x * x).sum(1), x, 0)[:, 1], [4, 8, 12])
    assert_allclose(paddle.autograd.hessian((x**3).sum(1), x, 0)[2], [[30, 0], [0, 36]])
    with pytest.raises(ValueError, match=r"float32\[2, 2\].*float32\[3, 2\]"):
        paddle.autograd.jacobian(x[:2], x, 0)


def test_a_flag_keeps_every_intermediate_gradient():
    paddle.set_flags({"FLAGS_retain_grad_for_all_tensor": True})
    try:
        hidden = leaf(1.0) * 2
    finally:
        paddle.set_flags({"FLAGS_retain_grad_for_all_tensor": False})
    (hidden * 3).backward()
    assert float(hidden.grad) == 3


def test_freezing_a_leaf_affects_only_what_is_computed_afterwards():
    x = leaf(1.0)
    before = x * 3
    x.stop_gradient = True
    (before + x * 100).backward()
    assert float(x.grad) == 3
    x.data = paddle.to_tensor([5.0])
    x.stop_gradient = False
    (x * x).backward()
    assert float(x.grad) == 13


def test_a_retained_gradient_is_of_one_pass_and_precedes_later_writes_and_hooks():
    y = paddle.to_tensor([1.0, 2.0], stop_gradient=False) * 2
    y.retain_grads()
    y.register_hook(lambda grad: grad * 10)
    y[0] = 5
    loss = (y * 3).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    assert y.grad.tolist() == [0, 3]


def test_a_retained_gradient_is_in_the_graph_that_its_pass_creates():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    square = x * x
    square.retain_grads()
    (slope,) = paddle.grad(3 * square, x, create_graph=True)
    assert [g.tolist() for g in paddle.grad(slope, [square.grad, x])] == [[2, 4], [6, 6]]
