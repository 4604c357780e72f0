from ops.table import call, f32, f64, i64, positive, tensor

nan = float("nan")
GAPS = tensor([[1.0, nan, 4.0, 2.0], [2.0, 3.0, 7.0, 5.0]])
INTERPOLATIONS = ["linear", "lower", "higher", "nearest", "midpoint"]

ROWS = [
    call("median", f32(2, 3)),
    call("median", f32(2, 3), 1, True),
    call("median", f64(4, 2), 0, mode="min"),
    call("median", f32(4), mode="min"),
    call("median", f32(2, 4), dim=1),
    call("median", i64(4)),
    call("median", tensor([1.0, 3.0, 3.0, 3.0, 5.0])),
    call("median", GAPS.constant(), 1),
    call("median", GAPS.constant(), 1, mode="min"),
    call("nanmedian", GAPS),
    call("nanmedian", GAPS, 1, True, "min"),
    call("nanmedian", f32(2, 3, 2), [0, 2]),
    call("nanmedian", tensor([nan, nan]).constant()),
    *(call("quantile", f32(2, 5), 0.3, 1, interpolation=kind) for kind in INTERPOLATIONS),
    call("quantile", f64(2, 3, 2), [0.0, 0.45, 1.0], [0, 2], True),
    call("quantile", f32(5), tensor([0.2, 0.9]).constant()),
    call("quantile", GAPS.constant(), 0.5, 1),
    call("nanquantile", GAPS.constant(), [0.25, 0.6], 1),
    call("bincount", i64(6, low=0), minlength=8),
    call("bincount", i64(6, low=0), f32(6).constant()),
    call("bincount", i64(6, low=0), i64(6)),
    call("histogram", f32(3, 4).constant(), 4),
    call("histogram", i64(12), 4, -2, 2),
    call("histogram", tensor([1.0, 1.0]).constant(), 3),
    call("histogram", f32(9).constant(), 3, -1, 1, positive(9).constant(), True),
    call("histogram_bin_edges", f32(5).constant(), 3),
    call("histogram_bin_edges", f32(5).constant(), 2, 1, 1),
    call("histogramdd", f32(8, 2).constant(), [2, 3], [-2.0, 2.0, -1.0, 2.0]),
    call("histogramdd", f32(8, 2).constant(), 2, density=True, weights=positive(8).constant()),
    call("linalg.cov", f32(2, 4)),
    call("linalg.cov", f32(4)),
    call("linalg.cov", f64(4, 2), False, False),
    call("linalg.cov", f32(2, 4), fweights=i64(4, low=1), aweights=positive(4).constant()),
    call("linalg.corrcoef", f64(4, 2), False).without("gradient", because="the diagonal is a kink"),
]
