import numpy as np
from ops.table import call, f32, f64, positive, tensor

SEGMENTS = tensor([0, 0, 2, 2])
EDGES = tensor([0, 1, 2, 0], "int32"), tensor([1, 2, 1, 0], "int32")
TIED = tensor([[1.0, 2], [1, 5], [0, 5], [0, 7]])
GRAPH = tensor([3, 1, 0, 2, 3]), tensor([0, 2, 2, 5, 5])
REDUCTIONS = ["sum", "mean", "max", "min"]

ROWS = [
    *(call(f"geometric.segment_{how}", f32(4, 2), SEGMENTS) for how in REDUCTIONS),
    call("geometric.segment_max", TIED, SEGMENTS),
    call("geometric.segment_mean", tensor([1, 2, -4, -1]), SEGMENTS),
    *(call("geometric.send_u_recv", f64(4, 2), *EDGES, how) for how in REDUCTIONS),
    call("geometric.send_u_recv", TIED, *EDGES, "min", 3),
    call("geometric.send_u_recv", f32(3, 1), *EDGES, out_size=tensor(5, "int32")),
    call("geometric.send_ue_recv", f32(3, 2), f32(4), *EDGES, "mul", "max"),
    call("geometric.send_ue_recv", f32(3, 2), f32(4, 3, 1), *EDGES, "sub", "mean", 4).without(
        "gradient", because="Paddle crashes"
    ),
    call("geometric.send_ue_recv", f32(3), positive(4), *EDGES, "div"),
    call("geometric.send_uv", f32(3, 2), f32(3, 1), *EDGES),
    call(
        "geometric.reindex_graph",
        tensor([5, 1, 5]),
        tensor([7, 1, 3, 7]),
        tensor([1, 2, 1], "int32"),
    ),
    call(
        "geometric.reindex_heter_graph",
        tensor([5, 1]),
        [tensor([7, 1, 3]), tensor([2, 7])],
        [tensor([1, 2], "int32"), tensor([2, 0], "int32")],
    ),
    call("geometric.sample_neighbors", *GRAPH, tensor([2, 1, 0]), 3, tensor([5, 6, 7, 8, 9]), True),
    call("geometric.sample_neighbors", *GRAPH, tensor([0, 2])).expecting(
        lambda row, *_: (row, np.array([2, 3], "int32")), because="Paddle crashes"
    ),
]
