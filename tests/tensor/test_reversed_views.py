"""`x[::-1]` shares memory with `x`, as in Paddle and NumPy."""

import copy
import pickle

import numpy as np
import pytest

import paddleshim as paddle

# Each means the same for an array and for a tensor.
VIEWS = {
    "rows": lambda x: x[::-1],
    "steps": lambda x: x[:, 2:0:-1, ::-2],
    "with integers and None": lambda x: x[None, 1, ..., ::-1],
    "of a view": lambda x: x.T[1:][::-1],
    "a part": lambda x: x[:, ::-1][1, 1:],
    "one element": lambda x: x[::-1][0, 1, 2, ...],
    "twice": lambda x: x[::-1, ::-1][:, ::-2, ::-1],
    "transposed": lambda x: x[..., ::-1].transpose([2, 0, 1]),
    "axes joined": lambda x: x[::-1].reshape([2, 12]),
    "all axes joined": lambda x: x[::-1, ::-1, ::-1].reshape([24]),
    "an axis split": lambda x: x[..., ::-1].reshape([2, 3, 2, 2]),
    "reshaped into a copy": lambda x: x[:, ::-1].reshape([24]),
    "with an array, so a copy": lambda x: x[[1, 0], ::-1],
    "empty": lambda x: x[:, 0:2:-1],
}
WRITES = {
    "setitem": lambda x, y: x.__setitem__(..., y),
    "add_": lambda x, y: x.add_(y - x),
    "set_value": lambda x, y: x.set_value(y),
    "assign": lambda x, y: paddle.assign(y, x),
    "detached": lambda x, y: x.detach().zero_().add_(y),
    "data": lambda x, y: x.data.copy_(y),
}


def counting(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("written", [0, 1], ids=["base", "view"])
def test_a_write_reaches_both(view, write, written):
    array = counting(2, 3, 4)
    x = paddle.to_tensor(array)
    arrays, tensors = (array, VIEWS[view](array)), (x, VIEWS[view](x))
    new = np.float32(100) + counting(*arrays[written].shape)
    arrays[written][...] = new
    WRITES[write](tensors[written], paddle.to_tensor(np.asarray(new)))
    assert [t.tolist() for t in tensors] == [a.tolist() for a in arrays]
    assert (tensors[1] + 1).tolist() == (arrays[1] + 1).tolist()


def test_other_spellings():
    x = paddle.zeros([2, 3])
    paddle.strided_slice(x, [1], [2], [0], [-1])[0, 0] = 1
    x[paddle.to_tensor(1), ::-1][[2]] = 2
    x[::-1].unsqueeze_(0)[0, 0, 1] = 3
    assert x.tolist() == [[0, 0, 1], [2, 3, 0]]


@pytest.mark.parametrize(
    "copied",
    [
        paddle.clone,
        paddle.Tensor.contiguous,
        copy.deepcopy,
        lambda x: pickle.loads(pickle.dumps(x)),
    ],
)
def test_a_copy_is_apart(copied):
    x = paddle.to_tensor([1, 2])
    twin = copied(x[::-1])
    twin[0], x[0] = 7, 8
    assert (type(twin), twin.tolist(), x.tolist()) == (paddle.Tensor, [7, 1], [8, 2])


def test_gradients_pass():
    x = paddle.to_tensor([1.0, 2.0, 3.0], stop_gradient=False)
    y = x[::-1]
    loss = (y * y)[0] + y[1:].sum()
    assert y.tolist() == [3, 2, 1]
    assert paddle.grad(loss, y, retain_graph=True)[0].tolist() == [6, 1, 1]
    loss.backward()
    assert x.grad.tolist() == [1, 1, 6]


def test_it_can_be_optimised():
    x = paddle.to_tensor([1.0, 2.0])[::-1]
    x.stop_gradient = False
    x.sum().backward()
    paddle.optimizer.SGD(0.5, parameters=[x]).step()
    assert x.tolist() == [1.5, 0.5]
