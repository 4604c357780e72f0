"""The fused transformer layers, against the plain ones and against whole-sequence attention."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn
from paddleshim.incubate import nn as layers
from paddleshim.incubate.nn import attn_bias
from paddleshim.incubate.nn import functional as fused
from paddleshim.incubate.nn.memory_efficient_attention import memory_efficient_attention
from paddleshim.nn import functional as F


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-5)


def causal(length):
    return attn_bias.LowerTriangularMask().materialize([1, 1, length, length])


def plain_layer(before):
    """An encoder layer, and its weights in the order of the fused ones."""
    plain = nn.TransformerEncoderLayer(8, 2, 6, 0.0, "gelu", normalize_before=before)
    for parameter in plain.parameters():
        parameter.set_value(paddle.randn(parameter.shape) / 2)
    heads = plain.self_attn.q_proj, plain.self_attn.k_proj, plain.self_attn.v_proj
    qkv = [
        paddle.stack([head.weight.T for head in heads]).reshape([3, 2, 4, 8]),
        paddle.stack([head.bias for head in heads]).reshape([3, 2, 4]),
    ]
    rest = plain.self_attn.out_proj, plain.norm1, plain.linear1, plain.linear2, plain.norm2
    return plain, [qkv, *(layer.parameters() for layer in rest)]


def load(layer, pairs):
    values = [value for pair in pairs for value in pair]
    for parameter, value in zip(layer.parameters(), values, strict=True):
        parameter.set_value(value)


@pytest.mark.parametrize("before", [False, True])
def test_encoder_layers_and_their_gradients(before):
    plain, pairs = plain_layer(before)
    one = layers.FusedTransformerEncoderLayer(8, 2, 6, 0.0, "gelu", normalize_before=before)
    load(one, pairs)
    many = layers.FusedMultiTransformer(
        8, 2, 6, 0.0, "gelu", before, *[None, True] * 6, num_layers=1
    )
    load(many, [pairs[at] for at in (2, 0, 1, 5, 3, 4)])
    x = paddle.randn([2, 3, 8]).requires_grad_()
    expected = plain(x, causal(3))
    for layer in (one, many):
        close(y := layer(x, causal(3)), expected)
        close(*(paddle.grad(z[..., 0].sum(), x, retain_graph=True)[0] for z in (y, expected)))
    _, cache = one(x[:, :2], causal(2), paddle.zeros([2, 2, 2, 0, 4]))
    close(one(x[:, 2:], None, cache)[0], expected[:, 2:])


def test_a_fused_layer_trains_in_a_program(static):
    x = paddle.static.data("x", [None, None, 8])
    attended = layers.FusedMultiHeadAttention(8, 2, 0.0, 0.0, transpose_qkv_wb=True)(x)
    y = layers.FusedBiasDropoutResidualLayerNorm(8, 0.0)(layers.FusedFeedForward(8, 4)(attended), x)
    paddle.optimizer.SGD(0.2).minimize(loss := y.square().mean())
    feed = np.random.default_rng(0).normal(size=[2, 3, 8]).astype("float32")
    first, second = (static(loss, x=feed) for _ in range(2))
    assert second < first


@pytest.mark.parametrize("halves", [False, True])
def test_decoding_with_caches_continues_the_prompt(halves):
    options = {"norm_type": "rmsnorm", "use_neox_rotary_style": halves, "gqa_group_size": 1}
    net = layers.FusedMultiTransformer(8, 2, 6, activation="swiglu", num_layers=2, **options)
    x, table = paddle.randn([2, 4, 8]), paddle.rand([2, 2, 1, 4, 4])
    whole = net(x, causal(4), rotary_embs=table, rotary_emb_dims=1)
    caches = [paddle.full([2, 2, 1, 6, 4], np.nan) for _ in range(2)]
    close(net(x[:, :3], causal(3), caches, None, table, 1)[0], whole[:, :3])
    step = paddle.to_tensor([3], "int32")
    close(net(x[:, 3:], None, caches, None, table[:, :, :, 3:], 1, time_step=step)[0], whole[:, 3:])


def rotated_attention(qkv):
    """Causal attention of `[batch, length, 3, heads, 4]`, and the cosines and sines it used."""
    q, k, _ = fused.fused_rotary_position_embedding(qkv[:, :, 0], qkv[:, :, 1])
    angles = paddle.arange(4.0).unsqueeze(1) * paddle.to_tensor([1, 0.01])
    y = F.scaled_dot_product_attention(q, k, qkv[:, :, 2], is_causal=True)
    return y.flatten(2), paddle.stack([angles.cos(), angles.sin()])


def test_one_step_at_a_time():
    qkv, cache = paddle.randn([2, 4, 3, 2, 4]), paddle.zeros([2, 2, 2, 4, 4])
    expected, table = rotated_attention(qkv)
    for step in range(4):
        rotation = table[:, step].repeat_interleave(2, 1).reshape([2, 1, 1, 1, 4])
        options = {"rotary_tensor": rotation, "rotary_emb_dims": 1}
        mask = paddle.zeros([2, 1, 1, step + 1])
        y, *_ = fused.masked_multihead_attention(
            qkv[:, step].flatten(1), cache, None, mask, **options
        )
        close(y, expected[:, step])
    with pytest.raises(ValueError, match="room for 4 steps"):
        fused.masked_multihead_attention(qkv[:, 0], cache, sequence_lengths=paddle.full([2, 1], 4))


def test_caches_in_blocks():
    qkv, caches = paddle.randn([2, 4, 3, 2, 4]), [paddle.zeros([4, 2, 2, 4]) for _ in range(2)]
    expected, table = rotated_attention(qkv)
    blocks, options = paddle.to_tensor([[3, 0], [1, 2]]), {"rope_emb": table[:, None, :, None]}

    def attend(tokens, *lengths):
        lengths, packed = map(paddle.to_tensor, lengths), qkv[tokens].flatten(1)
        arguments = packed, *caches, *lengths, None, None, None, None, blocks
        close(
            fused.block_multihead_attention(*arguments, block_size=2, **options)[0],
            expected[tokens],
        )

    attend(([0, 0, 0, 1], [0, 1, 2, 0]), [3, 1], [0, 0], [3, 1])
    attend(([0, 1], [3, 1]), [0, 0], [3, 1], [1, 1])
    attend(([1], [2]), [0, 0], [0, 2], [0, 1])
    lengths = paddle.to_tensor([[3], [1], [9]])
    assert fused.blha_get_max_len(lengths, lengths, paddle.ones([2]))[0].tolist() == [3]


def test_sequences_of_several_lengths():
    batches = [paddle.randn([1, 3, 2, 4]), paddle.randn([2, 1, 2, 4])]
    expected = [F.scaled_dot_product_attention(x, x, x, is_causal=True) for x in batches]
    mask, packed = attn_bias.BlockDiagonalMask.from_tensor_list(batches)
    y = memory_efficient_attention(packed, packed, packed, mask.make_causal())
    for found, wanted in zip(mask.split(y), expected, strict=True):
        close(found, wanted)
    x, length = batches[0].transpose([0, 2, 1, 3]), paddle.to_tensor([[2]])
    y = fused.variable_length_memory_efficient_attention(x, x, x, length, length, causal=True)
    close(y[:, :, :2].transpose([0, 2, 1, 3]), expected[0][:, :2])
    assert not y[:, :, 2].any()


def test_a_split_among_processes_is_refused():
    with pytest.raises(NotImplementedError, match="split among processes"):
        layers.FusedFeedForward(8, 4, nranks=2, ring_id=0)
