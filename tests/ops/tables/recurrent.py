from ops.table import expr, f32, tensor

X, H, LENGTHS = f32(2, 3, 2), f32(2, 3), tensor([3, 2])
NETWORKS = ("LSTM", "GRU", "SimpleRNN")

ROWS = [
    *(expr(f"filled(nn.{name}Cell(2, 3))(x)[1]", x=f32(2, 2)) for name in NETWORKS),
    expr("filled(nn.SimpleRNNCell(2, 3, 'relu'))(x, h)[1]", x=f32(2, 2), h=H),
    expr("filled(nn.GRUCell(2, 3, bias_ih_attr=False))(x, h)[1]", x=f32(2, 2), h=H),
    expr("filled(nn.LSTMCell(2, 3, proj_size=2))(x, (h, c))[1]", x=f32(2, 2), h=f32(2, 2), c=H),
    *(expr(f"filled(nn.{name}(2, 3))(x)", x=X) for name in NETWORKS),
    *(expr(f"filled(nn.{name}(2, 3, 2, 'bidirect'))(x)", x=X) for name in NETWORKS),
    *(
        expr(f"filled(nn.{name}(2, 3, 2, 'bidirect'))(x, None, n)", x=X, n=LENGTHS)
        for name in NETWORKS
    ),
    expr(
        "filled(nn.LSTM(2, 3, 2, time_major=True))(x, (h, c))",
        x=f32(3, 2, 2),
        h=f32(2, 2, 3),
        c=f32(2, 2, 3),
    ),
    expr(
        "filled(nn.LSTM(2, 3, 1, 'bidirect'))(x, (h, h * 2), n)",
        x=X,
        h=f32(2, 2, 3),
        n=tensor([0, 2]),
    ),
    expr("filled(nn.SimpleRNN(2, 3, activation='relu'))(x, h)", x=X, h=f32(1, 2, 3)),
    expr("filled(nn.LSTM(2, 3, 2, 'bidirect', proj_size=2))(x, None, n)", x=X, n=LENGTHS),
    expr("filled(nn.RNN(nn.GRUCell(2, 3)))(x, h)", x=X, h=H),
    expr("filled(nn.RNN(nn.LSTMCell(2, 3), True, True))(x, None, n)", x=f32(3, 2, 2), n=LENGTHS),
    expr(
        "filled(nn.BiRNN(nn.GRUCell(2, 3), nn.SimpleRNNCell(2, 3), True))(x, None, n)",
        x=f32(3, 2, 2),
        n=LENGTHS,
    ),
    expr(
        "nn.dynamic_decode(nn.BeamSearchDecoder(filled(nn.GRUCell(2, 3)), 0, 1, 3, "
        "filled(nn.Embedding(5, 2)), filled(nn.Linear(3, 5))), h, 3, return_length=True)",
        h=H.constant(),
    ),
]
