"""Mish's gradient, through the MindSpore slice and through Paddle's API."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim
import paddleshim as paddle
from paddleshim import mindspore
from paddleshim.mindspore import Tensor, context, nn, ops
from paddleshim.mindspore.ops.operations import _inner_ops

X, DY = np.random.RandomState(0).normal(size=(2, 2, 2, 2, 3))
DTYPES = [("float16", 1e-3), ("float32", 1e-5)]
AXES = [((0, 0), 0), ((0, 1), 0), ((0, 0), 1)]


def mish_gradient(x, dy):
    x, dy = x.astype("float64"), dy.astype("float64")
    t = np.tanh(np.log1p(np.exp(x)))
    return dy * (t + x * (1 - t * t) / (1 + np.exp(-x)))


def mapped_gradient(in_axes, out_axis):
    return np.moveaxis(mish_gradient(X, np.moveaxis(DY, in_axes[1], 0)), 0, out_axis)


class Gradient(nn.Cell):
    def __init__(self, prepare=lambda x: x):
        super().__init__()
        self.prepare = prepare

    def construct(self, x, dy):
        gradient = ops.GradOperation(get_all=True, sens_param=True)(ops.Mish())
        return gradient(self.prepare(x), self.prepare(dy))


@pytest.fixture(params=["CPU", pytest.param("GPU", marks=pytest.mark.cuda)])
def device(request):
    context.set_context(device_target=request.param)
    yield
    context.set_context(mode=context.PYNATIVE_MODE, device_target="CPU")


@pytest.fixture(params=[context.GRAPH_MODE, context.PYNATIVE_MODE])
def mode(request, device):
    context.set_context(mode=request.param)
    return request.param


@pytest.mark.parametrize(("dtype", "tolerance"), DTYPES)
def test_gradient(mode, dtype, tolerance):
    x, dy, cell = X.astype(dtype), DY.astype(dtype), Gradient()
    got = cell(Tensor(x), Tensor(dy))[0].asnumpy()
    assert got.dtype == dtype
    assert len(cell.programs) == (mode == context.GRAPH_MODE)
    assert_allclose(got, mish_gradient(x, dy), tolerance, tolerance)


@pytest.mark.parametrize(("in_axes", "out_axis"), AXES)
def test_gradient_under_vmap(mode, in_axes, out_axis):
    (got,) = ops.vmap(Gradient(), in_axes, out_axis)(Tensor(X), Tensor(DY))
    assert_allclose(got.asnumpy(), mapped_gradient(in_axes, out_axis))


def test_dynamic_shapes(device):
    context.set_context(mode=context.GRAPH_MODE)
    cell = Gradient(_inner_ops.GpuConvertToDynamicShape())
    cell.set_inputs(*[Tensor(shape=[None, 2, 2, 3], dtype=mindspore.float64)] * 2)
    for rows in (1, 2):
        (got,) = cell(Tensor(X[:rows]), Tensor(DY[:rows]))
        assert_allclose(got.asnumpy(), mish_gradient(X[:rows], DY[:rows]))
    ((_, (recorded,)),) = cell.programs.values()
    assert recorded.shape == [-1] * 4


def paddle_gradient(x, dy):
    return paddle.incubate.autograd.vjp(paddle.nn.functional.mish, x, dy)[1]


@pytest.mark.parametrize(("dtype", "tolerance"), DTYPES)
def test_through_paddle(evaluate, dtype, tolerance):
    x, dy = X.astype(dtype), DY.astype(dtype)
    assert_allclose(evaluate(paddle_gradient, x, dy), mish_gradient(x, dy), tolerance, tolerance)


@pytest.mark.parametrize(("in_axes", "out_axis"), AXES)
def test_through_paddle_under_vmap(evaluate, in_axes, out_axis):
    got = evaluate(paddle.func.vmap(paddle_gradient, in_axes, out_axis), X, DY)
    assert_allclose(got, mapped_gradient(in_axes, out_axis))


def test_through_paddle_with_unknown_sizes(static):
    x, dy = (paddle.static.data(name, [None] * 4, "float64") for name in ("x", "dy"))
    assert_allclose(static(paddle_gradient(x, dy), x=X, dy=DY), mish_gradient(X, DY))


def test_only_its_own_results_have_asnumpy():
    assert ops.Neg()(Tensor([1.0])).asnumpy() == [-1]
    assert not hasattr(paddleshim.ones([1]), "asnumpy")
