"""The Tensor itself: printing, gradients, hooks, copies and memory."""

import copy
import pickle

import numpy as np
import pytest

import paddleshim as paddle


@pytest.fixture
def w():
    return paddle.to_tensor([1.0, 2.0], stop_gradient=False)


@pytest.mark.parametrize(
    ("data", "elements"),
    [
        (1.0, "1."),
        ([1.5, 2.25], "[1.50000000, 2.25000000]"),
        ([True, False], "[True , False]"),
        ([[1, 20], [300, -4]], "[[ 1 ,  20],\n        [300, -4 ]]"),
    ],
)
def test_printing(data, elements):
    x = paddle.to_tensor(data)
    head = f"shape={list(x.shape)}, dtype={x.numpy().dtype}, place=Place(cpu), stop_gradient=True"
    assert str(x) == f"Tensor({head},\n       {elements})"


def test_stop_gradient_cuts_later_uses_only(w):
    y = w * 2
    before = y * 1
    y.stop_gradient = True
    (before + y * 10).backward()
    assert w.grad.tolist() == [2, 2]


def test_hooks_run_in_order_until_removed(w):
    doubling = w.register_hook(lambda grad: grad * 2)
    w.register_hook(lambda grad: grad + 1)
    (w * 1).backward()
    assert w.grad.tolist() == [3, 3]
    assert (doubling.remove(), doubling.remove()) == (True, False)
    (w * 1).backward()
    assert w.grad.tolist() == [5, 5]


@pytest.mark.parametrize(
    "write",
    [
        lambda w, new: w.set_value(new),
        lambda w, new: w.copy_(paddle.to_tensor(new), False),
        lambda w, new: w.value().get_tensor().set(new, paddle.CPUPlace()),
    ],
)
def test_replacing_the_contents_of_a_parameter(w, write):
    view = w.detach()[1:]
    write(w, np.array([3, 4], "float32"))
    (w * w).backward()
    assert (view.tolist(), w.grad.tolist()) == ([4], [6, 8])
    assert np.array(w.get_tensor()).tolist() == [3, 4]


def test_contents_of_another_kind_are_refused(w):
    with pytest.raises(AssertionError, match="float64"):
        w.set_value(np.ones(2))
    with pytest.raises(RuntimeError, match="int64"):
        w.copy_(paddle.arange(2))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_independent_leaves(w, duplicate):
    twin = duplicate(w)
    twin.zero_()
    assert (w.tolist(), twin.is_leaf, twin.stop_gradient) == ([1, 2], True, False)


def test_to(w):
    assert w.to("cpu") is w.cpu() is w.astype("float32") is w.contiguous() is w
    assert w.to("cpu", copy=True).data_ptr() != w.data_ptr()
    doubles = [
        w.to("float64"),
        w.to("cpu", paddle.float64),
        w.to(w.double()),
        w.to(dtype="float64"),
    ]
    assert all(x.dtype == paddle.float64 and not x.stop_gradient for x in doubles)
    with pytest.raises(TypeError, match="device"):
        w.to(place="cpu")


def test_layout():
    x = paddle.zeros([2, 3], "float64")
    assert (x.strides, x.T.stride(0), x[1].offset, x.element_size()) == ([3, 1], 1, 24, 8)
    assert not x.T.is_contiguous()
    assert x.T.contiguous().is_contiguous()
    assert (x.dim(), x.device, x.device.type, x.get_device()) == (2, "cpu", "cpu", -1)


def test_sharing_memory():
    x, other, window = paddle.arange(4), paddle.Tensor(), paddle.zeros([1], "int64")
    assert not other._is_initialized()
    x._share_buffer_to(other)
    window.set_(x, [2], [2], 8)
    exported = np.from_dlpack(x)
    x[1] = 9
    assert other._is_shared_buffer_with(x)
    assert (other[1].item(), window.tolist(), exported[1]) == (9, [9, 3], 9)


def test_resize():
    x = paddle.arange(1, 4)
    assert x.resize_([2]).tolist() == [1, 2]
    assert x.resize_([2, 2], fill_zero=True).tolist() == [[1, 2], [0, 0]]


def test_requires_grad(w):
    w.requires_grad = False
    assert w.stop_gradient
    assert w.requires_grad_().requires_grad
    with pytest.raises(TypeError, match="bool"):
        w.requires_grad = 1


def test_the_size_of_a_variable_is_known_when_it_runs(static):
    x = paddle.static.data("x", [None, 3])
    assert static(x.size, x=np.zeros((2, 3), "float32")) == 6


@pytest.mark.parametrize(
    ("dtype", "left"), [("float32", 1), (np.dtype("float32"), 1), (paddle.float32, 0)]
)
def test_to_copies_unless_the_dtype_is_paddles_own(dtype, left):
    x = paddle.ones([])
    x.to(dtype).zero_()
    assert float(x) == left


@pytest.mark.parametrize("frozen", [True, False])
def test_reconstruct_from_takes_stop_gradient(frozen):
    x = paddle.to_tensor([1.0], stop_gradient=not frozen)
    x.reconstruct_from_(paddle.to_tensor([2.0], stop_gradient=frozen))
    assert (x.tolist(), x.stop_gradient, x.is_dist()) == ([2], frozen, False)
