"""`fluid.layers` keeps the old defaults, shapes and formulas."""

import itertools

import numpy as np
import pytest
import strictly
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid import layers as L

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 3, 4, 4)).astype("float32")
M, N = RANDOM.uniform(0.1, 0.9, (2, 2, 3)).astype("float32")
IDS = np.array([[2], [0]])
HALVES = np.float32([-2.5, -0.5, 0.4, 1.5, 2.5])
DELTA = np.abs(M - N) * 4

CASES = {
    "add at an axis": (
        lambda x, m: L.elementwise_add(x, m, 0, "relu"),
        [X, M],
        (X + M[..., None, None]).clip(0),
    ),
    "shorter on the left": (
        lambda v, x: L.elementwise_sub(v, x, 1),
        [M[0], X],
        M[0][:, None, None] - X,
    ),
    "trailing ones": (lambda m, c: L.elementwise_mul(m, c, 1), [M, N[:1].T], M * N[0]),
    "integers truncate": (
        L.elementwise_div,
        [np.array([-7, 7]), np.array([2, 2])],
        np.array([-3, 3]),
    ),
    "mean": (L.mean, [X], X.mean().reshape(1)),
    "sum keeps int32": (L.reduce_sum, [IDS.astype("int32")], np.int32([2])),
    "max along axes": (lambda x: L.reduce_max(x, [1, -1], True), [X], X.max((1, 3), keepdims=True)),
    "round": (L.round, [HALVES], np.float32([-3, -1, 0, 2, 3])),
    "cumsum": (lambda m: L.cumsum(m, exclusive=True), [M], M.cumsum(1) - M),
    "matmul": (lambda m, n: L.matmul(m, n, False, True, 2), [M, N], 2 * M @ N.T),
    "mul": (lambda x, m: L.mul(x, m, 3), [X, X[0, 0]], X @ X[0, 0]),
    "outer product": (lambda m, n: L.matmul(m, n, True, True), [M[0], N[0]], np.outer(M[0], N[0])),
    "cos_sim": (
        L.cos_sim,
        [M, N[:1]],
        M @ N[:1].T / np.linalg.norm(M, axis=1)[:, None] / np.linalg.norm(N[0]),
    ),
    "clip_by_norm": (lambda m: L.clip_by_norm(m, 0.1), [M], M * 0.1 / np.linalg.norm(M)),
    "isfinite": (L.isfinite, [X], np.array([True])),
    "leaky_relu": (L.leaky_relu, [X], np.maximum(X, 0.02 * X)),
    "hard_sigmoid": (L.hard_sigmoid, [X], (0.2 * X + 0.5).clip(0, 1)),
    "dropout": (lambda x: L.dropout(x, 0.25, is_test=True), [X], X * 0.75),
    "flatten": (lambda x: L.flatten(x, 2), [X], X.reshape(6, 16)),
    "expand": (lambda m: L.expand(m, [2, 3]), [M], np.tile(M, (2, 3))),
    "expand_as": (L.expand_as, [M, np.ones((4, 3), "float32")], np.tile(M, (2, 1))),
    "pad_constant_like": (L.pad_constant_like, [X[0, 0], M], np.pad(M, [(0, 2), (0, 1)])),
    "crop": (lambda x, m: L.crop(x, m, [1, 1]), [X[0, 0], M], X[0, 0, 1:3, 1:]),
    "shape": (L.shape, [X], np.int32(X.shape)),
    "argmax": (L.argmax, [M], M.argmax(0)),
    "argsort": (lambda m: L.argsort(m)[0], [M], np.sort(M)),
    "where": (L.where, [M > 0.5], np.argwhere(M > 0.5)),
    "one_hot": (lambda i: L.one_hot(i, 3), [IDS], np.eye(3, dtype="float32")[[2, 0]]),
    "out of range": (lambda i: fluid.one_hot(i, 2, True), [IDS], np.float32([[[0, 0]], [[1, 0]]])),
    "batch size": (
        lambda x: L.fill_constant_batch_size_like(x, [3, -1], "int64", 7, 0, 1),
        [X],
        np.full((3, 2), 7),
    ),
    "sampling_id": (L.sampling_id, [np.eye(3, dtype="float32")[::-1].copy()], np.array([2, 1, 0])),
    "pool": (lambda x: L.pool2d(x, 4, "avg"), [X], X.mean((2, 3), keepdims=True)),
    "global pool": (lambda x: L.pool2d(x, global_pooling=True), [X], X.max((2, 3), keepdims=True)),
    "corners": (lambda x: L.resize_bilinear(x, [2, 2]), [X], X[..., ::3, ::3]),
    "nearest": (lambda x: L.resize_nearest(x, scale=0.75), [X], X[:, :, [0, 2, 3]][..., [0, 2, 3]]),
    "pad2d": (
        lambda x: L.pad2d(x, [1, 0, 0, 2], "edge"),
        [X],
        np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 2)], "edge"),
    ),
    "lrn": (
        lambda x: L.lrn(x, alpha=0.5),
        [X],
        X / (1 + 0.5 * (X**2).sum(1, keepdims=True)) ** 0.75,
    ),
    "fsp_matrix": (L.fsp_matrix, [X, X], np.einsum("nahw,nbhw->nab", X, X) / 16),
    "cross_entropy": (
        lambda m, i: L.cross_entropy(m, i, ignore_index=0),
        [M, IDS],
        -np.log(np.float32([[M[0, 2]], [1]])),
    ),
    "soft labels": (
        lambda m, n: L.cross_entropy(m, n, True),
        [M, N],
        -(N * np.log(M)).sum(1, keepdims=True),
    ),
    "sigmoid loss": (
        lambda m, y: L.sigmoid_cross_entropy_with_logits(m, y, -1, normalize=True),
        [M[0], np.float32([0, -1, 0])],
        np.log1p(np.exp(M[0])) * np.float32([0.5, 0, 0.5]),
    ),
    "smooth_l1": (
        lambda m, n: L.smooth_l1(m, n, sigma=2.0),
        [M, N],
        np.where(DELTA < 1, DELTA**2 / 8, DELTA / 4 - 1 / 8).sum(1, keepdims=True),
    ),
    "bpr_loss": (
        L.bpr_loss,
        [M[:1], IDS[:1]],
        np.log1p(np.exp(M[:1, :2] - M[0, 2])).mean(1, keepdims=True),
    ),
    "accuracy": (L.accuracy, [np.eye(3, dtype="float32")[1:][::-1].copy(), IDS], np.float32([0.5])),
    "attention": (
        lambda v: fluid.nets.scaled_dot_product_attention(v * 0, v, v),
        [X[0]],
        X[0].mean(1, keepdims=True).repeat(4, 1),
    ),
}


@pytest.mark.parametrize("recorded", [False, True], ids=["eager", "static"])
@pytest.mark.parametrize("name", CASES)
def test_result(request, name, recorded):
    function, arrays, wanted = CASES[name]
    if recorded:
        run, feed = request.getfixturevalue("static"), dict(zip("ab", arrays, strict=False))
        inputs = [fluid.data(key, [-1, *x.shape[1:]], x.dtype) for key, x in feed.items()]
        found = run(function(*inputs), **feed)
    else:
        found = function(*map(paddle.to_tensor, arrays)).numpy()
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert_allclose(found, wanted, atol=1e-5)


def test_embedding_drops_the_last_axis_of_its_ids(static):
    ids = L.data("ids", [1], dtype="int64")
    rows = [L.embedding(ids, [3, 2], param_attr="w"), fluid.embedding(ids, [3, 2], param_attr="w")]
    old, new, table = static([*rows, "w"], ids=IDS)
    strictly.assert_allclose(old, table[[2, 0]])
    strictly.assert_allclose(new, table[IDS])
    with pytest.raises(ValueError, match="last size is 1"):
        L.embedding(L.data("pairs", [2], dtype="int64"), [3, 2])


def test_eager_dropout_follows_the_model():
    model, x = fluid.dygraph.Linear(1, 1), paddle.ones([100])
    model.eval()
    assert set(L.dropout(x, 0.5).tolist()) == {0.5}
    model.train()
    assert set(L.dropout(x, 0.5).tolist()) == {0, 1}


def test_crf_agrees_with_listing_every_path(static):
    scores, tags = fluid.data("scores", [None, 4, 3]), fluid.data("tags", [None, 4, 1], "int64")
    length, attr = fluid.data("length", [None], "int64"), fluid.ParamAttr("moves")
    results = [
        L.linear_chain_crf(scores, tags, attr, length),
        L.crf_decoding(scores, attr, None, length),
    ]
    feed = {
        "scores": X[0, :, :, :3],
        "tags": RANDOM.integers(0, 3, (3, 4, 1)),
        "length": np.array([4, 2, 1]),
    }
    losses, best, w = static([*results, "moves"], **feed)
    for row, (emitted, label, steps) in enumerate(zip(*feed.values(), strict=True)):
        paths = {
            p: w[0, p[0]]
            + w[1, p[-1]]
            + emitted[range(steps), p].sum()
            + sum(w[2 + a, b] for a, b in itertools.pairwise(p))
            for p in itertools.product(range(3), repeat=steps)
        }
        wanted = np.logaddexp.reduce(list(paths.values())) - paths[tuple(label[:steps, 0])]
        assert losses[row, 0] == pytest.approx(wanted, abs=1e-4)
        assert list(best[row]) == [*max(paths, key=paths.get), *[0] * (4 - steps)]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_lstm_cell_has_its_own_gate_order_and_a_forget_bias(static):
    outputs, _ = L.rnn(L.LSTMCell(2), fluid.data("x", [None, None, 4]))
    found, w = static([outputs, "LSTMCell/BasicLSTMUnit_0.w_0"], x=X[0])
    h = c = np.zeros((3, 2))
    for time in range(4):
        i, j, f, o = np.split(np.hstack([X[0, :, time], h]) @ w, 4, 1)
        c = c * sigmoid(f + 1) + sigmoid(i) * np.tanh(j)
        h = np.tanh(c) * sigmoid(o)
        assert_allclose(found[:, time], h, atol=1e-5)


def test_gru_cell_resets_before_it_maps(static):
    new, _ = L.GRUCell(3, fluid.ParamAttr("w"))(fluid.data("x", [2, 3]), fluid.data("h", [2, 3]))
    found, gates, candidate = static([new, "w_gate", "w_candidate"], x=M, h=N)
    r, u = np.split(sigmoid(np.hstack([M, N]) @ gates), 2, 1)
    assert_allclose(found, u * N + (1 - u) * np.tanh(np.hstack([M, r * N]) @ candidate), atol=1e-5)


def test_gru_unit_keeps_its_two_matrices_one_after_the_other(static):
    new, _, _ = L.gru_unit(fluid.data("x", [2, 9]), fluid.data("h", [2, 3]), 9, "w")
    found, w = static([new, "w"], x=np.tile(M, 3), h=N)
    u, r = np.split(sigmoid(np.tile(M, 2) + N @ w.ravel()[:18].reshape(3, 6)), 2, 1)
    candidate = np.tanh(M + (r * N) @ w.ravel()[18:].reshape(3, 3))
    assert_allclose(found, (1 - u) * N + u * candidate, atol=1e-5)


def test_beam_search_decodes_with_a_cell(static):
    def logits(hidden):
        return L.fc(hidden, 4, 2, "w", False) * 0 + L.assign(np.float32([0, 0, 9, 0]))

    decoder = L.BeamSearchDecoder(
        L.GRUCell(3), 0, 1, 2, lambda ids: fluid.embedding(ids, [4, 2], param_attr="e"), logits
    )
    tokens, _ = L.dynamic_decode(decoder, fluid.data("h", [None, 3]), max_step_num=2)
    assert static(tokens, h=M)[:, :, 0].tolist() == [[2, 2, 2]] * 2
