"""Products, diagonals, decompositions and Fourier transforms."""

from __future__ import annotations

import string
from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import also_gives, builds, k, size_of
from paddleshim._ops.families.fusions import activated
from paddleshim._ops.families.shapes import as_matrix
from paddleshim._ops.gradient_forms import gradient_of, recorded_otherwise, shown_as_in_paddle
from paddleshim._ops.lowering import Lowering, decomposes, lowers, unwritten
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, legacy_only, long, longs, operand
from paddleshim._unsupported import require

# Products

define("matmul:matmul_v2", "x y", transpose_x=A(False, "trans_x"), transpose_y=A(False, "trans_y"))
define("bmm dot kron", "x y")
define("mv", "x vec")
define("multi_dot", "x*")
define(
    "addmm baddbmm:", "input:Input x:X y:Y -> out:Out", beta=A(1.0, "Beta"), alpha=A(1.0, "Alpha")
)
define("cross", "x y", axis=A(9, "dim"))
define("einsum", "x:Operands* -> out inner_cache*? x_shape:XShape*?", equation="")
recorded_otherwise("einsum")
define("bilinear:bilinear_tensor_product", "x=x1 y=x2 weight bias?")
define("linear:", "x weight bias?")
define("linear_v2:", "input weight bias", transpose_weight=False)
define(
    "fused_gemm_epilogue",
    "x y bias -> out reserve_space?",
    trans_x=False,
    trans_y=False,
    activation="none",
)
define("fc", "input w bias?", in_num_col_dims=1, activation_type="", padding_weights=False)
define("matmul_with_flatten:mul", "x y", x_num_col_dims=1, y_num_col_dims=1)
define(
    "legacy_matmul:matmul",
    "x y",
    "X Y Out",
    transpose_x=A(False, "transpose_X"),
    transpose_y=A(False, "transpose_Y"),
    alpha=1.0,
    head_number=legacy_only(1),
)


@builds("linear_v2")
def _linear_v2(input: TensorBase, weight: TensorBase, bias: Any, transpose_weight: bool) -> Any:
    return k.linear(input, k.transpose(weight, [1, 0]) if transpose_weight else weight, bias)


@builds("fused_gemm_epilogue")
def _gemm(x: Any, y: Any, bias: Any, trans_x: bool, trans_y: bool, activation: str) -> Any:
    return activated(k.add(k.matmul(x, y, trans_x, trans_y), bias), activation)


@builds("fc")
def _fc(input: Any, w: Any, bias: Any, in_num_col_dims: int, **fused: Any) -> Any:
    if fused["padding_weights"]:  # four rows and columns were added, to suit the cache
        w = k.getitem(w, (slice(None, -4), slice(None, -4)))
    y = _mul(input, w, in_num_col_dims, 1)
    return activated(y if bias is None else k.add(y, k.flatten(bias)), fused["activation_type"])


@builds("matmul_with_flatten")
def _mul(x: TensorBase, y: TensorBase, x_num_col_dims: int, y_num_col_dims: int) -> Any:
    rows = x if x_num_col_dims == x.ndim - 1 else k.flatten(x, x_num_col_dims, -1)
    product, columns = k.linear(rows, as_matrix(y, y_num_col_dims)), range(y_num_col_dims, y.ndim)
    return (
        product if len(columns) == 1 else k.unflatten(product, -1, [size_of(y, n) for n in columns])
    )


def _by_heads(heads: int, x: Any, y: Any, transpose_x: bool, transpose_y: bool) -> Any:
    """Each head multiplies its columns of `x` by its rows of `y`, or its columns if they fit."""
    inner_x, inner_y = -1 - transpose_x, transpose_y - 2
    is_by_rows = x._spec.shape[inner_x] == y._spec.shape[inner_y]
    parts = k.split(x, heads, inner_x), k.split(y, heads, inner_y if is_by_rows else -3 - inner_y)
    return k.concat(
        [k.matmul(*pair, transpose_x, transpose_y) for pair in zip(*parts, strict=True)], -1
    )


@builds("legacy_matmul")
def _matmul(alpha: float, head_number: int, **operands: Any) -> Any:
    for name, axis in (("x", 1), ("y", 0)):  # a vector is a row or a column, and then transposed
        if operands[name].ndim == 1 and operands[f"transpose_{name}"]:
            operands |= {name: k.unsqueeze(operands[name], axis), f"transpose_{name}": False}
    product = k.matmul(**operands) if head_number == 1 else _by_heads(head_number, **operands)
    return product if alpha == 1 else k.scale(product, alpha)


@decomposes("linear")
def _linear(x: TensorBase, weight: TensorBase, bias: TensorBase | None) -> Any:
    product = k.matmul(x, weight)
    return product if bias is None else k.add(product, bias)


shown_as_in_paddle("linear")


@lowers("flat_linear")
def _flat_linear(to: Lowering, x: Value, weight: Value, bias: Value | None, first: int) -> Any:
    product = to.emit("matmul_with_flatten", x=x, y=weight, x_num_col_dims=first)
    return product if bias is None else to.emit("add", x=product, y=bias)


@lowers("bilinear")
def _bilinear(to: Lowering, bias: Value | None, **operands: Any) -> Any:
    return to.same(bias=bias and to.emit("reshape", x=bias, shape=[1, -1]), **operands)


@lowers("cross")
def _cross(to: Lowering, x: Value, y: Value, axis: int | None) -> Any:
    return to.same(x=x, y=y, axis=9 if axis is None else axis)


@lowers("einsum")
def _einsum(to: Lowering, x: list[Value], equation: str) -> Any:
    """Paddle's operator takes two operands at most, and wants every axis to have a letter."""
    letters = sorted(set(filter(str.isalpha, equation)))  # Paddle's are all lower case
    equation = equation.translate(
        dict(zip(map(ord, letters), string.ascii_lowercase, strict=False))
    )
    given, arrow, result = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    spare = [letter for letter in string.ascii_lowercase if letter not in equation]
    counts = [
        value.spec.ndim - len(term.replace("...", "")) for term, value in zip(terms, x, strict=True)
    ]
    dots = "".join(spare[: max(counts)])
    terms = [
        term.replace("...", dots[len(dots) - n :]) for term, n in zip(terms, counts, strict=True)
    ]
    once = sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1)
    result = result.replace("...", dots) if arrow else dots + "".join(once)
    x = list(x)
    while len(x) > 2:
        needed = "".join([*terms[2:], result])
        kept = "".join(letter for letter in dict.fromkeys(terms[0] + terms[1]) if letter in needed)
        x[:2] = [to.same(x=x[:2], equation=f"{terms[0]},{terms[1]}->{kept}")]
        terms[:2] = [kept]
    return to.same(x=x, equation=f"{','.join(terms)}->{result}")


@decomposes("tensordot")
def _tensordot(x: TensorBase, y: TensorBase, axes_x: list[int], axes_y: list[int]) -> Any:
    left, right = string.ascii_lowercase[: x.ndim], list(string.ascii_lowercase[x.ndim :][: y.ndim])
    for axis_x, axis_y in zip(axes_x, axes_y, strict=True):
        right[axis_y] = left[axis_x]
    kept = [letter for letter in (*left, *right) if (letter in left) != (letter in right)]
    return k.einsum([x, y], f"{left},{''.join(right)}->{''.join(kept)}")


decomposes("bmm")(lambda x, y: k.matmul(x, y))
decomposes("outer")(lambda x, y: k.multiply(k.reshape(x, [-1, 1]), k.reshape(y, [1, -1])))
decomposes("inner")(
    lambda x, y: k.tensordot(x, y, [-1], [-1]) if x.ndim and y.ndim else k.multiply(x, y)
)
decomposes("vecdot")(lambda x, y, axis: k.sum(k.multiply(k.conj(x), y), axis))


@decomposes("cdist")
def _cdist(x: TensorBase, y: TensorBase, p: float, compute_mode: str) -> Any:
    return k.p_norm(k.subtract(k.unsqueeze(x, -2), k.unsqueeze(y, -3)), p, -1)


# Diagonals

define(
    "trace diagonal", "x:Input", offset=0, axis1=A(0, formerly="dim1"), axis2=A(1, formerly="dim2")
)
define("legacy_diag:diag=diag", "diagonal=x")
define("diag:diag_v2", "x", offset=0, padding_value=0.0)
define("diag_embed", "input", offset=0, dim1=-2, dim2=-1)
define("fill_diagonal", "x", value=0.0, offset=0, wrap=False)
define("fill_diagonal_tensor", "x y", offset=long(0), dim1=0, dim2=1)


@builds("fill_diagonal_tensor")
def _fill_diagonal_tensor(x: TensorBase, y: TensorBase, **where: Any) -> Any:
    return k.fill_diagonal_tensor(x, k.flatten(y) if x.ndim == 2 else y, **where)


@lowers("fill_diagonal")
def _fill_diagonal(to: Lowering, x: Value, **filling: Any) -> Any:
    require(x.spec.ndim == 2, "a diagonal through more than two axes")
    return to.same(x=x, **filling)


@lowers("fill_diagonal_tensor")
def _write_diagonal(to: Lowering, x: Value, y: Value, **where: Any) -> Any:
    return to.same(
        x=x, y=to.emit("reshape", x=y, shape=[1, -1]) if x.spec.ndim == 2 else y, **where
    )


# Decompositions

_EIGEN = "x -> out_w:Eigenvalues out_v:Eigenvectors"
define("inverse", "x:Input -> out:Output")
define("det:determinant slogdet:slogdeterminant", "x:Input")
define("slogdet_v2:", "x -> sign logdet")
gradient_of("slogdet_v2", takes="x sign@GRAD logdet@GRAD")
define("matrix_power", "x", n=1)
define("cholesky", "x", upper=False)
define("cholesky_solve", "x y", upper=False)
define("solve", "x y")
define("triangular_solve", "x y", upper=True, transpose=False, unitriangular=False)
define("qr", "x -> q r", mode="reduced")
gradient_of("qr", takes="x q r q@GRAD r@GRAD")
define("svd", "x -> u s vh:VH", full_matrices=False)
gradient_of("svd", takes="x u s vh u@GRAD s@GRAD vh@GRAD")
define("svdvals:", "x -> s")
define("eigvals", "x")
define("eig", _EIGEN)
define("eigh", _EIGEN, UPLO="L")
gradient_of("eig eigh", takes="out_w out_v out_w@GRAD out_v@GRAD")
define(
    "eigvalsh",
    "x -> eigenvalues eigenvectors?",
    uplo=A("L", "UPLO", parameter="UPLO"),
    is_test=hint(True),
)
define("lu", "x -> out pivots infos", pivot=A(True, "pivots"))
define("lu_unpack", "x y:Pivots -> pmat l u", unpack_ludata=True, unpack_pivots=True)
gradient_of("lu_unpack", takes="x y l u l@GRAD u@GRAD")
define("lu_solve:", "b lu pivots", trans="N")
define(
    "lstsq", "x y -> solution residuals? rank singular_values", rcond=operand(0.0), driver="gels"
)
define("matrix_rank", "x", tol=A(0.0, tensor="TolTensor"), use_default_tol=True, hermitian=False)
define("matrix_rank_tol:", "x atol_tensor=tol", use_default_tol=True, hermitian=False)
define("matrix_rank_atol_rtol:=matrix_rank", "x atol rtol?", hermitian=False)

also_gives("eigvalsh", "eigenvectors")(lambda _, x, UPLO: k.eigh(x, UPLO)[1])
builds("lu")(lambda x, pivot: tuple(k.lu(x, pivot, True)))


@builds("qr")
def _qr(x: TensorBase, mode: str) -> Any:
    return (None, k.qr(x, mode)) if mode == "r" else tuple(k.qr(x, mode))


@builds("matrix_rank matrix_rank_tol")
def _rank(_: str, x: TensorBase, tol: Any, use_default_tol: bool, hermitian: bool) -> Any:
    if use_default_tol and isinstance(tol, TensorBase):  # the larger of the two counts
        relative = torch.finfo(x._spec.dtype).eps * max(x._spec.shape[-2:])
        return k.matrix_rank(x, None, hermitian, tol, relative)
    return k.matrix_rank(x, None if use_default_tol else tol, hermitian)


@lowers("lu")
def _write_lu(to: Lowering, x: Value, pivot: bool, get_infos: bool) -> Any:
    return to.same(x=x, pivot=pivot)[: 2 + bool(get_infos)]


unwritten("lstsq", "matrix_rank", because="Paddle's operator has other tolerances")

# Signals

_FOURIER = {"axes": longs([]), "normalization": "backward", "forward": True}
define("fft_c2c", "x", **_FOURIER)
define("fft_r2c", "x", **_FOURIER, onesided=True)
define("fft_c2r", "x", **_FOURIER, last_dim_size=long(0))
define("frame", "x", frame_length=1, hop_length=1, axis=-1)
define("overlap_add", "x", hop_length=1, axis=-1)
define("stft", "x window", n_fft=1, hop_length=1, normalized=False, onesided=True)


@decomposes("stft")
def _stft(x: TensorBase, window: TensorBase, normalized: bool, onesided: bool, **sizes: int) -> Any:
    """Paddle's operator takes only a batch of real signals."""
    frames = k.multiply(k.frame(x, sizes["n_fft"], sizes["hop_length"]), k.unsqueeze(window, -1))
    how = [frames.ndim - 2], "ortho" if normalized else "backward", True
    is_complex = frames._spec.dtype.is_complex
    return k.fft_c2c(frames, *how) if is_complex else k.fft_r2c(frames, *how, onesided)
