import numpy as np
import pytest

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn
from paddleshim._kernels import attention_dropout
from paddleshim.nn.functional.flash_attention import flash_attention, flash_attn_unpadded
from paddleshim.nn.layer.transformer import _convert_attention_mask


def assert_close(got, want):
    np.testing.assert_allclose(got.numpy(), want.numpy(), atol=1e-5)


def test_cached_steps_equal_a_causal_pass():
    model = nn.Transformer(8, 2, 1, 2, 8).eval()
    memory, target = paddle.randn([2, 4, 8]), paddle.randn([2, 3, 8])
    cache, steps = model.decoder.gen_cache(memory), []
    for token in target.split(3, axis=1):
        output, cache = model.decoder(token, memory, cache=cache)
        steps.append(output)
    whole = model.decoder(target, memory, model.generate_square_subsequent_mask(3))
    assert_close(paddle.concat(steps, axis=1), whole)


def test_a_stack_makes_fresh_layers_with_paddles_keys():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, bias_attr=False), 2)
    owners = [*(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")), "linear1", "linear2"]
    norms = [f"norm{number}.{kind}" for number in (1, 2) for kind in ("weight", "bias")]
    keys = [*(f"{owner}.weight" for owner in owners), *norms]
    assert list(encoder.state_dict()) == [f"layers.{i}.{key}" for i in range(2) for key in keys]
    assert encoder.layers[1].linear2.weight.name == "linear_11.w_0"


def test_attention_weights_are_dropped_only_in_training():
    layer, x = nn.MultiHeadAttention(4, 2, 0.5), paddle.randn([2, 9, 4])
    assert not paddle.allclose(layer(x), layer(x))
    layer.need_weights = True
    assert (layer(x)[1] == 0).any() and not (layer.eval()(x)[1] == 0).any()


def test_masks_are_made_additive():
    assert _convert_attention_mask(paddle.to_tensor([1, 0]), "float64").tolist() == [0, -1e9]


def test_a_mask_and_causality_both_apply():
    q, mask = paddle.randn([1, 3, 2, 4]), paddle.to_tensor([True, False, True])
    both = mask & paddle.ones([3, 3], "bool").tril()
    want = F.scaled_dot_product_attention(q, q, q, both)
    assert_close(F.scaled_dot_product_attention(q, q, q, mask, is_causal=True), want)


def test_packed_forms():
    qkv = paddle.randn([1, 5, 3, 2, 4])
    q, k, v = qkv.unbind(2)
    assert_close(F.flash_attn_qkvpacked(qkv)[0], flash_attention(q, k, v)[0])
    bounds = paddle.to_tensor([0, 2, 5], "int32")
    got = flash_attn_unpadded(q[0], k[0], v[0], bounds, bounds, 3, 3, 0.5, causal=True)[0]
    for part in (slice(0, 2), slice(2, 5)):
        want = flash_attention(q[:, part], k[:, part], v[:, part], causal=True)[0]
        assert_close(got[part], want[0])


@pytest.mark.parametrize(
    ("options", "indices", "visible"),
    [
        ({"causal": True}, [[2], [2], [3]], [[1, 0, 0], [1, 1, 0], [0, 0, 1]]),
        ({"causal": True}, [[1, 2], [3, 3], [3, 3]], [[1, 0, 0], [0, 1, 0], [1, 1, 1]]),
        ({}, [[2, 0], [2, 0], [3, 2]], [[1, 1, 0], [1, 1, 0], [0, 0, 1]]),
        ({}, [[1, 2, 0, 0], [3, 3, 0, 0], [3, 3, 1, 2]], [[1, 1, 1], [0, 1, 0], [1, 1, 1]]),
        ({"window_size": (1, 0)}, None, [[1, 0, 0], [1, 1, 0], [0, 1, 1]]),
    ],
)
def test_flashmask(options, indices, visible):
    q = paddle.randn([1, 3, 2, 4])
    indices = indices and paddle.to_tensor([[indices]], "int32")
    want = F.scaled_dot_product_attention(q, q, q, paddle.to_tensor(visible, "bool"))
    assert_close(F.flashmask_attention(q, q, q, indices, **options), want)


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("causal", [False, True])
def test_every_derivative_of_fused_dropout_has_the_same_mask(monkeypatch, causal, device):
    monkeypatch.setattr(attention_dropout, "fuses_dropout", lambda _: True)
    query, direction, key, value = (paddle.randn([2, n, 2, 8]) for n in (5, 5, 19, 19))

    def gradient(distance, create_graph=False):
        paddle.seed(4)
        moved = (query + distance * direction).requires_grad_()
        y = F.scaled_dot_product_attention(moved, key, value, None, 0.4, causal)
        (found,) = paddle.grad(y.square().sum(), moved, create_graph=create_graph)
        return moved, found, paddle.rand([3])

    (x, first, next_draw), (_, plain, usual_draw) = gradient(0, True), gradient(0)
    assert_close(next_draw, usual_draw)
    np.testing.assert_allclose(first, plain, atol=1e-4)
    (second,) = paddle.grad((first * direction).sum(), x)
    slope = (gradient(1e-2)[1] - gradient(-1e-2)[1]) / 2e-2
    np.testing.assert_allclose(second, slope, rtol=1e-2, atol=1e-2)
