from ops.table import call, expr, f32, tensor

SDPA = "F.scaled_dot_product_attention"
Q, KV, SHARED = f32(2, 2, 4, 2), f32(2, 3, 4, 2), f32(2, 3, 2, 2)
X, MEMORY = f32(2, 3, 4), f32(2, 2, 4)
#: The last query sees nothing, as when it is padding.
PADDED = tensor([[1, 1, 0], [1, 1, 0], [0, 0, 0]])

ROWS = [
    call(SDPA, Q, KV, KV),
    call(SDPA, Q, SHARED, SHARED, scale=0.3),
    call(SDPA, Q, KV, f32(2, 3, 4, 3), is_causal=True),
    call(SDPA, Q, KV, KV, f32(2, 1, 2, 3)),
    call(SDPA, Q, KV, KV, f32(3).constant()),
    call(SDPA, Q, KV, KV, tensor([[True, False, True], [False, True, True]])),
    call(SDPA, f32(2, 1, 2), f32(3, 1, 2), f32(3, 1, 2), dropout_p=0.5, training=False),
    expr("F.flash_attention.flash_attention(q, k, k, causal=True)", q=KV, k=KV),
    expr("F.flash_attention.flash_attention(q, k, k, return_softmax=True)", q=Q, k=KV),
    expr("filled(nn.MultiHeadAttention(4, 2))(x)", x=X),
    expr("filled(nn.MultiHeadAttention(4, 2))(x, attn_mask=m)", x=X, m=PADDED).without(
        "second", because="a mask of -1e9 leaves too few digits for differences"
    ),
    expr(
        "filled(nn.MultiHeadAttention(4, 2, kdim=2, vdim=3, need_weights=True))(x, k, v, m)",
        x=X,
        k=f32(2, 2, 2),
        v=f32(2, 2, 3),
        m=f32(3, 2),
    ),
    expr("(a := filled(nn.MultiHeadAttention(4, 2)))(x, cache=a.gen_cache(x))", x=X),
    expr(
        "(a := filled(nn.MultiHeadAttention(4, 2)))(x, cache=a.gen_cache(k, k))",
        x=X,
        k=f32(2, 2, 1, 2),
    ),
    expr(
        "filled(nn.TransformerEncoderLayer(4, 2, 3, 0.0, 'gelu'))(x, m)",
        x=X,
        m=tensor([[[[True, True, False]]]]),
    ),
    expr(
        "filled(nn.TransformerEncoder("
        "nn.TransformerEncoderLayer(4, 1, 3, 0.0, normalize_before=True), 2, nn.LayerNorm(4)))(x)",
        x=X,
    ),
    expr(
        "(d := filled(nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 3, 0.0), 2)))"
        "(x, m, cache=d.gen_cache(m))",
        x=X,
        m=MEMORY,
    ),
    expr(
        "(t := filled(nn.Transformer(4, 2, 1, 1, 3, 0.0, normalize_before=True, "
        "bias_attr=[False, None])))(s, x, tgt_mask=t.generate_square_subsequent_mask(3))",
        s=MEMORY,
        x=X,
    ),
]
