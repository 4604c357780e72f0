"""Attention within packed sequences and sparse patterns, and sorting tokens by expert."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import paddleshim as paddle
from paddleshim.nn import functional as F

RANDOM = np.random.default_rng(0)
BOUNDS = [0, 2, 5]


def test_padded_and_packed_sequences_agree_with_each_alone():
    qkv, bounds = paddle.randn([2, 3, 4, 2, 4]), paddle.to_tensor(BOUNDS, "int32")
    alone = [F.flash_attn_qkvpacked(x[None], causal=True)[0][0] for x in (qkv[0, :2], qkv[1])]
    arguments = bounds, bounds, 3, 3, 0.5, 0.0, True
    padded, _ = F.flash_attn_varlen_qkvpacked(qkv.flatten(0, 1), *arguments)
    np.testing.assert_allclose(padded[[0, 1, 3, 4, 5]], paddle.concat(alone), atol=1e-6)
    assert not padded[2].any()
    packed = paddle.concat([qkv[0, :2], qkv[1]])
    y, _ = F.flash_attn_varlen_qkvpacked(packed, *arguments, varlen_padded=False)
    np.testing.assert_allclose(y, paddle.concat(alone), atol=1e-6)


def test_a_window_a_cap_and_unused_keys():
    q, k, v = (RANDOM.normal(size=[5, heads, 4]) for heads in (2, 1, 1))
    bounds, used = paddle.to_tensor(BOUNDS, "int32"), paddle.to_tensor([1, 3], "int32")
    options = {"seqused_k": used, "causal": True, "window_size": (1, -1), "softcap": 2.0}
    y, lse = F.flash_attention_v3_varlen(
        *map(paddle.to_tensor, (q, k, v)), bounds, bounds, 3, 3, **options
    )
    assert not y[0].any()
    for token, keys in {1: [0], 2: [2], 3: [2, 3], 4: [3, 4]}.items():
        scores = 2 * np.tanh(q[token] @ k[keys, 0].T / 4)
        np.testing.assert_allclose(y[token], softmax(scores, 1) @ v[keys, 0])
        np.testing.assert_allclose(lse[:, token], logsumexp(scores, 1), rtol=1e-6)


def test_a_sparse_pattern_with_masks():
    x = RANDOM.normal(size=[3, 4])
    pattern = (paddle.to_tensor([[row]], "int32") for row in ([0, 2, 2, 5], [0, 2, 0, 1, 2]))
    masks = paddle.to_tensor([[1.0, 0, 1]]), paddle.to_tensor([[1.0, 1, 0], [1, 1, 1], [1, 1, 1]])
    y = F.sparse_attention(*[paddle.to_tensor(x[None, None])] * 3, *pattern, *masks)
    np.testing.assert_allclose(y[0, 0], [x[0], 0 * x[0], softmax(x[::2] @ x[2] / 2) @ x[::2]])


def test_tokens_go_to_their_experts_and_back():
    x = paddle.to_tensor([[1.0], [2.0], [3.0]])
    routes = paddle.to_tensor([[2, 0], [-1, 1], [1, -1]], "int32")
    probs = paddle.to_tensor([[0.25, 0.5], [0, 1], [1, 0]])
    rows, rowmap, weights, scale, experts = F.moe_permute(
        x, 10 * x, routes, probs, 3, [1, 2, 1], 2, return_expert_indices=True
    )
    assert rows.flatten().tolist() == (scale / 10).flatten().tolist() == [1, 0, 2, 3, 1, 0]
    assert rowmap.tolist() == [[0, -1, 4], [-1, 2, -1], [-1, 3, -1]]
    assert experts.tolist() == [0, -1, 1, 1, 2, -1]
    y, back = F.moe_unpermute(rows, rowmap, routes, weights, 3, 3, using_weighted_combine=True)
    assert (y.flatten().tolist(), back.tolist()) == ([0.75, 2, 3], probs.tolist())
    with pytest.raises(ValueError, match="no room"):
        F.moe_permute(x, None, routes, probs, 3, [1, 1, 1], 1)
