"""Quantisation, detection, graph and sparse operators, called through `_C_ops`."""

from ops.table import Input, call, expr, f32, positive, tensor, unit

X, SCALE = f32(2, 3, 2).constant(), tensor([1.5]).constant()
SUM, STATE = tensor([2.5]).constant(), tensor([1.9]).constant()
HALVES = tensor([-3.0, -2.5, -0.5, 0.5, 1.5, 2.5]).constant()
BYTES = Input("int8", (2, 3), -128, 128)
ROW, COLPTR = tensor([1, 2, 0, 3, 3]), tensor([0, 2, 2, 4, 5])
COO = "x.to_sparse_coo(2)"
MATRIX = tensor([[0, 0.5, 0], [-0.25, 0, 0.75]]).constant()
VOXELS = tensor([[[[[0.0], [1.0]], [[2.0], [0.0]]], [[[0.0], [0.0]], [[0.0], [-3.0]]]]]).constant()

CALLS = [
    *[("fake_quantize_abs_max", HALVES, 3, rounding) for rounding in (0, 1)],
    ("fake_quantize_dequantize_abs_max", HALVES, 3, 0),
    ("fake_channel_wise_quantize_abs_max", X, 4, 1, 1, False),
    ("fake_channel_wise_quantize_dequantize_abs_max", X, 4, 1, 0),
    ("fake_quantize_moving_average_abs_max", X, SCALE, SUM, STATE, 0.8, 4, False, 0),
    ("fake_quantize_dequantize_moving_average_abs_max", X, SCALE, SUM, STATE, 0.8, 4, False, 1),
    ("fake_dequantize_max_abs", X, SCALE, 7.0),
    ("fake_channel_wise_dequantize_max_abs", X, [positive(3).constant()], [4], 1, 1),
    ("fake_channel_wise_dequantize_max_abs", X, [positive(2).constant(), SCALE], [4, 8], 0, 2),
    ("dequantize_abs_max", BYTES, SCALE, 127.0),
    ("dequantize_log", BYTES, positive(128).constant()),
    ("lookup_table_dequant", f32(3, 4).constant(), tensor([[2], [0], [1]]), 1),
    ("bipartite_match", unit(2, 4).constant(), "per_prediction", 0.4),
    ("c_embedding", f32(3, 2), tensor([[1, 2], [4, 5]]), 2, 8),
    ("reindex_graph", tensor([5, 3]), tensor([9, 5, 7]), tensor([2, 1], "int32"), None, None),
    ("graph_sample_neighbors", ROW, COLPTR, tensor([2, 0]), ROW, None, 2, True, False),
]
SPARSE = [
    f"sparse_asin({COO})",
    f"sparse_scale({COO}, 2.0, 1.0, False)",
    f"sparse_divide_scalar({COO}, 4.0)",
    f"sparse_leaky_relu({COO}, 0.1)",
    f"sparse_full_like({COO}, 3, paddle.float32)",
    f"sparse_sum({COO}, [1], paddle.float32, True)",
    f"sparse_transpose({COO}, [1, 0])",
    f"sparse_cast({COO}, paddle.int32, paddle.float64)",
    "sparse_to_sparse_csr(x)",
]
ROWS = [
    *(
        call(f"_C_ops.{name}", *given).without("method", "inplace", because="it is no method")
        for name, *given in CALLS
    ),
    *(expr(f"paddle._C_ops.{source}.to_dense()", x=MATRIX) for source in SPARSE),
    *(
        expr(f"paddle._C_ops.{source}.to_dense()", x=VOXELS, w=f32(1, 2, 2, 1, 2).constant())
        for source in (
            "sparse_conv3d(x.to_sparse_coo(4), w, [0, 1, 0], [1] * 3, [2, 1, 1], 1, False, '')",
            "sparse_maxpool(x.to_sparse_coo(4), [1, 2, 2], [0] * 3, [1] * 3, [1, 2, 2])",
        )
    ),
]
