"""After `w.data = y`, what was computed from `w` keeps the old elements for its gradient."""

import pytest

import paddleshim as paddle


def leaf(value):
    return paddle.to_tensor([value], stop_gradient=False)


def loss_over_three_values(w, x):
    loss = w * x
    for value in 5.0, 7.0:
        w.data = paddle.to_tensor([value])
        loss = loss + w * x
    return loss


@pytest.mark.parametrize("computed", [False, True])
def test_each_use_keeps_its_elements(computed):
    source, x = leaf(2.0), leaf(3.0)
    w = source * 1 if computed else source
    loss = loss_over_three_values(w, x)
    assert [g.item() for g in paddle.grad(loss, [w, x], retain_graph=True)] == [9, 14]
    assert source.grad is None
    loss.backward()
    assert (w.item(), w.is_leaf, source.grad.item(), x.grad.item()) == (7, not computed, 9, 14)


def test_a_constant_does_too():
    x = leaf(3.0)
    loss_over_three_values(paddle.to_tensor([2.0]), x).backward()
    assert x.grad.item() == 14


def test_a_parameter_keeps_its_gradient_hooks_and_optimiser():
    w, x = paddle.create_parameter([1], "float32"), leaf(3.0)
    optimizer = paddle.optimizer.SGD(1.0, parameters=[w])
    (w * 1).backward()
    handle = w.register_hook(lambda gradient: gradient * 10)
    loss_over_three_values(w, x).backward()
    handle.remove()
    (w * 100).backward()
    optimizer.step()
    assert w.item() == 7 - (1 + 90 + 100)


def test_while_it_is_frozen():
    w, x = leaf(2.0), leaf(3.0)
    loss = w * x
    w.stop_gradient = True
    w.data = paddle.to_tensor([5.0])
    w.stop_gradient = False
    (loss + w * x).backward()
    assert (w.grad.item(), x.grad.item()) == (6, 7)
