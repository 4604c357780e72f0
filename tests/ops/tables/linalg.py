from ops.table import c64, call, expr, f32, f64, tensor

inf = float("inf")
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, inf, -inf]
#: A positive-definite matrix made from `x`.
DEFINITE = "(x @ x.t() + paddle.eye(3, dtype=x.dtype))"
SINGULAR = tensor([[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [0.0, 0.0, 0.1]], "float64").constant()


def linalg(source, **names):
    return expr(source.replace("L.", "paddle.linalg.").replace("DEFINITE", DEFINITE), **names)


ROWS = [
    *(call("norm", f32(2, 3), p) for p in [None, "fro", 1, 3, inf, -inf]),
    *(call("norm", f64(2, 3, 2), p, [0, 1], True) for p in MATRIX_ORDERS),
    call("norm", f32(2, 3), axis=1, keepdim=True),
    call("norm", f32(2, 3), keepdim=True, dtype="float64"),
    call("norm", tensor([0.0, 2.0]).constant(), 0),
    call("norm", tensor([0.0, 0.0])),
    call("norm", tensor([2.0, -2.0, 1.0]), inf),
    call("norm", c64(3)),
    call("linalg.vector_norm", f32(2, 3, 2), 1.5, [0, 2]),
    call("linalg.matrix_norm", f32(2, 3, 2)),
    *(call("linalg.cond", f64(2, 3, 3), p).within(1e-7) for p in [None, *MATRIX_ORDERS]),
    call("dist", f32(2, 3), f32(3), 3),
    call("cdist", f32(2, 2, 3), f32(3, 3)),
    call("cdist", f32(2, 3), f32(3, 3), 1.0),
    call("cdist", f64(2, 3), f64(3, 3), compute_mode="use_mm_for_euclid_dist"),
    call("pdist", f32(4, 2)),
    call("renorm", f32(3, 3).constant(), 2.0, 1, 1.8),
    call("inverse", f64(2, 3, 3)),
    call("linalg.pinv", f64(3, 2)),
    call("linalg.pinv", SINGULAR, 0.1),
    call("linalg.det", f64(2, 3, 3)),
    call("linalg.slogdet", f64(2, 3, 3)),
    *(call("linalg.matrix_power", f64(2, 2), n) for n in [-2, 0, 1, 3]),
    call("linalg.matrix_exp", f64(3, 3).constant()),
    call("linalg.matrix_rank", SINGULAR),
    call("linalg.matrix_rank", SINGULAR, 0.5),
    call("linalg.matrix_rank", SINGULAR, rtol=0.1),
    linalg("L.cholesky(DEFINITE), L.cholesky(DEFINITE, True)", x=f64(3, 3)),
    linalg("L.cholesky_solve(b, L.cholesky(DEFINITE))", x=f64(3, 3), b=f64(3, 2)),
    linalg("L.cholesky_inverse(L.cholesky(DEFINITE, True), True)", x=f64(3, 3)),
    call("linalg.qr", f64(3, 2)),
    call("linalg.qr", f64(3, 2).constant(), "complete"),
    call("linalg.qr", f64(2, 3).constant(), "r"),
    linalg("[abs(part) for part in L.svd(x)]", x=f64(3, 2)),
    linalg("[abs(part) for part in L.svd(x, True)]", x=f64(3, 2).constant()),
    call("linalg.svdvals", f64(2, 3)),
    linalg("L.svd_lowrank(x, 2)[1], L.pca_lowrank(x, 2)[1]", x=f64(4, 2).constant()),
    linalg("[abs(part) for part in L.eig(x)]", x=f64(3, 3).constant()),
    call("linalg.eigvals", f64(3, 3).constant()),
    linalg("[abs(part) for part in L.eigh(DEFINITE)]", x=f64(3, 3)),
    call("linalg.eigvalsh", f64(3, 3).constant(), "U"),
    call("linalg.lu", f64(2, 3, 3), get_infos=True),
    linalg("L.lu_unpack(*L.lu(x))", x=f64(3, 2)),
    linalg("L.lu_solve(b, *L.lu(x), 'T')", x=f64(3, 3).constant(), b=f64(3, 2).constant()),
    call("linalg.solve", f64(2, 3, 3), f64(3, 2)),
    call("linalg.solve", f64(3, 3), f64(3)),
    call("linalg.solve", f64(3, 3), f64(2, 3), False),
    call("linalg.triangular_solve", f64(3, 3), f64(3, 2)),
    call("linalg.triangular_solve", f64(3, 3).constant(), f64(3, 2), False, True, True),
    *(
        call("linalg.lstsq", f64(4, 2).constant(), f64(4, 2).constant(), driver=driver)
        for driver in ["gels", "gelsy", "gelsd"]
    ),
    call("linalg.lstsq", f64(2, 3).constant(), f64(2, 1).constant(), driver="gelss"),
    call("linalg.householder_product", f64(3, 2).constant(), f64(2).constant()),
    call("linalg.ormqr", f64(3, 2).constant(), f64(2).constant(), f64(3, 2).constant(), True, True),
]
