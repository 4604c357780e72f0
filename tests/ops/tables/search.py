from ops.table import call, expr, f16, f32, f64, i32, i64, mask, tensor

nan = float("nan")
TIES = tensor([[3.0, 1.0, 3.0, 1.0, 2.0], [0.0, 5.0, 5.0, 5.0, 0.0]])
ROWS_TWICE = tensor([[3, 1], [3, 1], [2, 0], [3, 1]], "int32")
EDGES = tensor([1.0, 2.0, 2.0, 4.0]).constant()
PROBES = tensor([[0.0, 2.0], [4.0, 5.0]]).constant()
SECOND = "where_ writes to its second argument"

ROWS = [
    *(
        call("where", mask(*shape), x, y).without("inplace", because=SECOND)
        for shape, x, y in [
            ((2, 3), f32(3), f32(2, 1)),
            ((3,), f32(3), f64(3)),
            ((3,), f32(3), 0.5),
            ((3,), f16(3), 0.5),
            ((4,), 1, 0),
            ((4,), 1.0, 0.0),
        ]
    ),
    expr("paddle.where(x)", x=mask(3, 3)),
    call("nonzero", i32(2, 3, low=-1, high=2)),
    call("nonzero", mask(5), as_tuple=True),
    call("argwhere", mask(2, 2)),
    call("masked_select", f32(2, 3), mask(2, 3)),
    call("masked_select", f32(2, 3), tensor([True, False, True])),
    call("multiplex", [f32(3, 2), f32(3, 2)], tensor([[1], [0], [1]], "int32")),
    *(call(name, TIES) for name in ["argmax", "argmin", "sort", "argsort", "msort", "mode"]),
    *(call(name, TIES, 1, True, "int32") for name in ["argmax", "argmin"]),
    call("argmax", f32(2, 3), keepdim=True),
    *(call(name, TIES, 1, True, True) for name in ["sort", "argsort"]),
    call("sort", f32(3, 2), 0),
    call("argsort", tensor([1.0, nan, 0.0]), descending=True),
    call("topk", f32(2, 4), 2),
    call("topk", TIES, 3).without("gpu", because="a GPU breaks ties in any order"),
    call("topk", f32(4, 2), tensor([3]), 0, False),
    call("topk", f32(), 1),
    call("kthvalue", TIES, 4).without("gpu", because="a GPU breaks ties in any order"),
    call("kthvalue", f32(3, 2), 2, 0, True),
    call("mode", i64(6, 2, low=0, high=3), 0, True),
    call("searchsorted", EDGES, PROBES),
    call("searchsorted", EDGES, PROBES, True, side="right"),
    call("searchsorted", tensor([4, 1, 2]), i64(4), sorter=tensor([1, 2, 0])),
    call("bucketize", PROBES, EDGES, right=True),
    call("unique", i64(8, low=0, high=4)),
    call("unique", ROWS_TWICE, True, True, True),
    call("unique", ROWS_TWICE, True, False, True, 0, "int32"),
    call("unique_consecutive", i64(8, low=0, high=2), True, True),
    call("unique_consecutive", ROWS_TWICE, False, True, 0),
    call("topk", f32(2, 0).constant(), 2),
    call("unique_consecutive", i32(4, 0), False, True, 0),
]
