"""`paddle.sparse`, against the dense operators. See also the operator table."""

import copy
import pickle

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import sparse as S
from paddleshim import to_tensor as T
from paddleshim.sparse.nn import functional as N

F = paddle.nn.functional


def holed(*shape, channels=False):
    present = paddle.rand([*shape[:-1], 1 if channels else shape[-1]]) < 0.5
    x = paddle.randn(shape, "float64") * present.astype("float64")
    x.stop_gradient = False
    return x


def coo(x):
    return x.to_sparse_coo(x.ndim)


def same(got, want):
    got = got.to_dense() if got.is_sparse() else got
    assert got.shape == want.shape
    np.testing.assert_allclose(got.numpy(), want.numpy(), atol=1e-9)


def same_with_gradients(got, want, *inputs):
    """Zeros of an input are not entries, and so have no gradient."""
    same(got, want)
    got, seed = got.to_dense() if got.is_sparse() else got, paddle.rand(want.shape, want.dtype)
    found, wanted = (paddle.grad(y, inputs, seed, retain_graph=True) for y in (got, want))
    for x, ours, theirs in zip(inputs, found, wanted, strict=True):
        same(ours, paddle.where(x != 0, theirs, 0.0))


@pytest.mark.parametrize("batch", [(), (2,)])
def test_products(batch):
    x, y, z = holed(*batch, 4, 3), holed(*batch, 3, 5), holed(*batch, 4, 5)
    full = paddle.randn(y.shape, "float64").requires_grad_()
    same_with_gradients(S.matmul(coo(x), full), x @ full, x, full)
    same_with_gradients(S.matmul(x.detach().to_sparse_csr(), full), x @ full, full)
    same_with_gradients(S.matmul(coo(x), coo(y)), x @ y, x, y)
    same(S.mv(coo(x), full[..., 0]), (x @ full)[..., 0])
    same(S.addmm(z, coo(x), y, 2, 3), 2 * z + 3 * x @ y)
    same(S.addmm(*(t.to_sparse_csr() for t in (z, x, y)), 2, 3), 2 * z + 3 * x @ y)
    masked = paddle.where(z != 0, x @ full, 0.0)
    same_with_gradients(S.masked_matmul(x, full, coo(z)), masked, full)


def test_dense_axes_may_be_moved_cut_and_summed():
    x = holed(3, 4, 2, channels=True)
    hybrid = x.to_sparse_coo(2)
    same_with_gradients(S.transpose(hybrid, [2, 0, 1]), x.transpose([2, 0, 1]), x)
    same(S.reshape(hybrid, [-1, 3]), x.reshape([-1, 3]))
    same(S.slice(hybrid, [0, 2], [-2, 1], [9, 2]), x[-2:, :, 1:])
    same(S.sum(hybrid, [0, 2]), x.sum([0, 2]))
    same_with_gradients(S.multiply(hybrid, coo(x + 1)), x * (x + 1), x)


def test_division_fills_every_position():
    quotient = S.divide(T([[0.0, 2, 0]]).to_sparse_csr(), T([[0.0, 0, 4]]).to_sparse_csr())
    np.testing.assert_equal(quotient.values().numpy(), [np.nan, np.inf, 0])


@pytest.mark.parametrize("center", [False, True])
def test_principal_components(center):
    x = holed(7, 4).detach()
    u, s, v = S.pca_lowrank(coo(x), 4, center)
    same((u * s) @ v.T, x - x.mean(0) if center else x)


def test_attention():
    q, k, v = (paddle.randn([2, 2, 3, 4], "float64").requires_grad_() for _ in range(3))
    causal, padding = paddle.ones([4, 3, 3]).tril(), T([[1.0, 1, 0], [1, 0, 1]])
    extra = T([[1.0, 1, 1], [1, 0, 1], [1, 1, 1]])
    allowed = causal.reshape([2, 2, 3, 3]) * padding[:, None, None] * extra != 0
    want = F.softmax(paddle.where(allowed, q @ k.mT / 2, -np.inf)) @ v
    got = N.attention(q, k, v, causal.to_sparse_csr(), padding, extra)
    same_with_gradients(got, want, q, k, v)


@pytest.mark.parametrize(
    "options", [{"stride": 2, "padding": "SAME"}, {"padding": [1, 0, 0, 2], "dilation": [2, 1]}]
)
def test_convolution(options):
    x, w = holed(2, 5, 4, 2, channels=True), holed(2, 3, 2, 3)
    want = F.conv2d(x, w.transpose([3, 2, 0, 1]), data_format="NHWC", **options)
    same_with_gradients(N.conv2d(x.to_sparse_coo(3), w, **options), want, x)


def test_submanifold_convolutions_keep_the_positions_and_share_neighbours():
    x, w = holed(1, 5, 4, 2, channels=True), holed(3, 3, 2, 2)
    image = x.to_sparse_coo(3)
    for dilation in (1, 2, 1):
        got = N.subm_conv2d(image, w, dilation=dilation, key="shared")
        want = F.conv2d(x, w.transpose([3, 2, 0, 1]), None, 1, dilation, dilation, 1, "NHWC")
        same(got, paddle.where(x != 0, want, 0.0))
    assert len(got._pattern.neighbours) == 2


def network():
    return paddle.nn.Sequential(
        S.nn.SubmConv3D(2, 3, 3, key="a"),
        S.nn.BatchNorm(3),
        S.nn.ReLU(),
        S.nn.Conv3D(3, 2, 2),
        S.nn.MaxPool3D(2, ceil_mode=True),
    )


def test_a_network_learns():
    model, x = network(), holed(2, 4, 4, 4, 2, channels=True).detach().astype("float32")
    model = S.nn.SyncBatchNorm.convert_sync_batchnorm(model)
    assert type(model[1]) is S.nn.SyncBatchNorm
    optimizer, losses = paddle.optimizer.SGD(0.05, model.parameters()), []
    for _ in range(8):
        loss = model(x.to_sparse_coo(4)).values().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 2


def test_a_recorded_network_keeps_a_last_sample_without_entries(static):
    x = paddle.static.data("x", [-1, 4, 4, 4, 2])
    y = network()(x.to_sparse_coo(4)).to_dense()
    assert y.shape == [-1, 2, 2, 2, 2]
    feed = np.zeros((3, 4, 4, 4, 2), "float32")
    feed[0, :2] = np.random.RandomState(0).rand(2, 4, 4, 2)
    result = static(y, x=feed)
    assert result.shape == (3, 2, 2, 2, 2) and result[0].any() and not result[1:].any()


def test_nothing_stored():
    empty = paddle.zeros([1, 3, 3, 2]).to_sparse_coo(3)
    for convolve in (N.conv2d, N.subm_conv2d):
        assert convolve(empty, paddle.ones([3, 3, 2, 1])).nnz() == 0
    matrix = paddle.zeros([2, 2]).to_sparse_csr()
    assert N.softmax(S.matmul(matrix, matrix)).crows().tolist() == [0, 0, 0]


def test_creation_and_gradients():
    x = S.sparse_csr_tensor([0, 1, 1, 0, 0, 2], [1, 0, 2], [1.0, 2, 3], stop_gradient=False)
    assert x.to_dense().tolist() == [[[0, 1, 0], [0, 0, 0]], [[0, 0, 0], [2, 0, 3]]]
    S.square(x).backward(S.sparse_coo_tensor([[1, 0], [1, 0], [2, 0]], [10.0, 7], x.shape))
    assert (x.grad.cols().tolist(), x.grad.values().tolist()) == ([1, 0, 2], [0, 0, 60])
    repeated = S.sparse_coo_tensor([[2, 0, 2]], [1.0, 2, 3])
    assert repeated.coalesce().to_dense().tolist() == [2, 0, 4]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_apart(duplicate):
    x = T([[0.0, 1]]).to_sparse_csr()
    twin = duplicate(x)
    x.values()[0] = 5
    assert (x.to_dense().tolist(), twin.to_dense().tolist()) == ([[0, 5]], [[0, 1]])
    assert "cols=[1]" in repr(twin)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "do not fit", lambda x: S.sparse_coo_tensor([[0], [5]], [1.0], [2, 2])),
        (ValueError, "do not fit", lambda x: S.sparse_coo_tensor([[-1]], [1.0], [2])),
        (ValueError, "crows must", lambda x: S.sparse_csr_tensor([0, 2, 1], [0], [1.0], [2, 2])),
        (ValueError, "cannot multiply", lambda x: S.matmul(x, paddle.ones([3, 2]))),
        (ValueError, "cannot reshape", lambda x: S.reshape(x, [3])),
        (NotImplementedError, "to_dense", paddle.sin),
        (NotImplementedError, "must be sparse", lambda x: S.sin(x.to_dense())),
        (NotImplementedError, "both be", lambda x: S.add(x, x.to_sparse_csr())),
    ],
)
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=message):
        call(coo(paddle.eye(2)))
