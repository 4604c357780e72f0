import numpy as np
import pytest

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn


def leaf(values, dtype=None):
    return paddle.to_tensor(values, dtype, stop_gradient=False)


def test_parameters_have_paddles_keys_names_and_shapes():
    net = nn.Sequential(nn.Embedding(5, 2), nn.Linear(2, 3), nn.PReLU(3), nn.Bilinear(3, 4, 2))
    assert [(key, p.name, p.shape) for key, p in net.state_dict().items()] == [
        ("0.weight", "embedding_0.w_0", [5, 2]),
        ("1.weight", "linear_0.w_0", [2, 3]),
        ("1.bias", "linear_0.b_0", [3]),
        ("2._weight", "p_re_lu_0.w_0", [3]),
        ("3.weight", "bilinear_0.w_0", [2, 3, 4]),
        ("3.bias", "bilinear_0.b_0", [1, 2]),
    ]


def test_options_are_shown_and_can_be_changed():
    layer = nn.Hardshrink(name="shrink")
    layer.lambd = 2.0
    assert repr(layer) == "Hardshrink(threshold=2.0, name=shrink)"
    assert layer(input=paddle.to_tensor([1.0, 3])).tolist() == [0, 3]
    assert repr(nn.Linear(2, 3)) == "Linear(in_features=2, out_features=3, dtype=float32)"


def test_a_layers_name_names_its_static_result(static, paddle_version):
    paddle_version("2.4")
    x = paddle.static.data("x", [3])
    loss = nn.MarginRankingLoss(name="ranking")(x, x, x)
    assert "ranking" in loss.name and list(loss.shape) == [1]


@pytest.mark.parametrize("bad", [-1, 3])
@pytest.mark.parametrize(
    "call",
    [
        lambda ids: F.embedding(ids, paddle.ones([3, 2])),
        lambda ids: F.one_hot(ids, 3),
        lambda ids: F.cross_entropy(paddle.ones([1, 3]), ids),
        lambda ids: F.cross_entropy(paddle.ones([1, 3]), ids, paddle.ones([3])),
        lambda ids: F.cross_entropy(paddle.ones([1, 3]), ids, label_smoothing=0.1),
        lambda ids: F.softmax_with_cross_entropy(paddle.ones([1, 3]), ids),
        lambda ids: F.nll_loss(paddle.ones([1, 3]), ids),
        lambda ids: F.multi_margin_loss(paddle.ones([1, 3]), ids),
        lambda ids: F.hsigmoid_loss(paddle.ones([1, 2]), ids, 3, paddle.ones([2, 2])),
        lambda ids: F.ctc_loss(paddle.ones([1, 1, 3]), ids[None], *[paddle.ones_like(ids)] * 2),
    ],
)
def test_an_id_out_of_range_is_refused(call, bad):
    with pytest.raises(ValueError):
        call(paddle.to_tensor([bad]))


def test_probabilities_are_not_taken_for_hard_labels():
    with pytest.raises(ValueError, match="soft_label=True"):
        F.cross_entropy(paddle.ones([2, 3]), paddle.ones([2, 3]))


@pytest.mark.parametrize("function", [F.relu, F.hardtanh, F.softsign, F.gelu, F.softmax, F.dropout])
def test_integers_are_refused_when_recorded(static, function):
    with pytest.raises(TypeError):
        function(paddle.static.data("x", [2], "int32"))


def test_the_padding_row_starts_at_zero_and_is_not_trained():
    embedding = nn.Embedding(3, 2, padding_idx=-1)
    embedding(paddle.to_tensor([0, 0, 2])).backward()
    assert embedding.weight[2].tolist() == [0, 0]
    assert embedding.weight.grad.tolist() == [[2, 2], [0, 0], [0, 0]]


def test_a_sparse_embedding_trains_in_static_mode(static):
    ones = paddle.ParamAttr(initializer=nn.initializer.Constant(1.0))
    embedding = nn.Embedding(3, 1, sparse=True, weight_attr=ones)
    loss = embedding(paddle.static.data("ids", [None], "int64")).sum()
    paddle.optimizer.SGD(0.25).minimize(loss)
    static(loss, ids=np.array([0, 0, 2]))
    assert static(loss, ids=np.array([0, 1, 2])) == 0.5 + 1 + 0.75


def test_label_smoothing_leaves_out_ignored_samples():
    logits, labels = paddle.randn([3, 4]), paddle.to_tensor([1, 0, 2])
    got = F.cross_entropy(logits, labels, ignore_index=0, label_smoothing=0.2)
    want = F.cross_entropy(logits[::2], labels[::2], label_smoothing=0.2)
    assert float(got) == pytest.approx(float(want))


def test_the_logistic_loss_is_smooth_at_zero():
    x = leaf([0.0])
    F.binary_cross_entropy_with_logits(x, paddle.ones([1])).backward()
    assert x.grad.tolist() == [-0.5]


def test_the_gradient_of_mish_is_accurate_in_float16():
    values = np.linspace(-8, 8, 257)
    narrow, wide = leaf(values, "float16"), leaf(values, "float64")
    got, want = (paddle.grad(F.mish(x), x, create_graph=True)[0].numpy() for x in (narrow, wide))
    np.testing.assert_allclose(got, want, rtol=5e-4, atol=1e-6)


def test_the_adaptive_softmax_agrees_with_its_full_form():
    layer = nn.AdaptiveLogSoftmaxWithLoss(8, 7, [2, 4], div_value=2.0, head_bias=True)
    x, labels = paddle.randn([7, 8]), paddle.arange(7)
    full = layer.log_prob(x).numpy()
    np.testing.assert_allclose(np.exp(full).sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(layer(x, labels)[0].numpy(), full.diagonal(), rtol=1e-5)
    assert layer.predict(x).tolist() == full.argmax(1).tolist()


def test_class_centers_include_every_label():
    labels = paddle.to_tensor([7, 2, 7, 4])
    renumbered, centers = F.class_center_sample(labels, 10, 6)
    assert centers[:3].tolist() == [2, 4, 7] and len(set(centers.tolist())) == 6
    assert centers[renumbered].tolist() == labels.tolist()


def test_hinge_losses_count_nan_as_zero():
    x, ones = paddle.to_tensor([np.nan, -2.0], stop_gradient=False), paddle.ones([2])
    losses = F.margin_ranking_loss(x, ones * 0, ones, reduction="none")
    losses = losses + F.hinge_embedding_loss(x, -ones, reduction="none")
    losses.backward()
    assert (losses.tolist(), x.grad.tolist()) == ([0, 5], [0, -2])


def test_uneven_soft_labels_beside_a_masked_class():
    x = paddle.to_tensor([[-np.inf, 0.0, 0.0]], stop_gradient=False)
    loss = F.cross_entropy(x, paddle.to_tensor([[0.0, 1.0, 2.0]]), soft_label=True)
    loss.backward()
    assert float(loss) == pytest.approx(3 * np.log(2))
    np.testing.assert_allclose(x.grad, [[0, -0.5, -1.5]], atol=1e-6)


@pytest.mark.parametrize("shape", [[2], [3, 2], [5, 3, 70]])
def test_linear_has_the_bits_of_a_product_and_a_sum(shape):
    x, weight, bias = paddle.randn(shape), paddle.randn([shape[-1], 19]), paddle.randn([19])
    np.testing.assert_array_equal(nn.functional.linear(x, weight, bias), x @ weight + bias)
