"""`paddle.linalg`: linear algebra."""

# ruff: noqa: F401
from paddleshim._core.namespace import reexport
from paddleshim.tensor.diagonals import diagonal
from paddleshim.tensor.linalg import (
    cholesky,
    cholesky_inverse,
    cholesky_solve,
    cond,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    householder_product,
    inv,
    lstsq,
    lu,
    lu_solve,
    lu_unpack,
    matrix_exp,
    matrix_norm,
    matrix_power,
    matrix_rank,
    norm,
    ormqr,
    pca_lowrank,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svd_lowrank,
    svdvals,
    triangular_solve,
    vector_norm,
)
from paddleshim.tensor.products import (
    cross,
    fp8_fp8_half_gemm_fused,
    matmul,
    matrix_transpose,
    multi_dot,
    vecdot,
)
from paddleshim.tensor.stat import corrcoef, cov

reexport(globals())
