"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import activation, products
from paddleshim._kernels import shape as shapes

matmul = public(products.matmul, method=True, out=True)
bmm = public(products.bmm, method=True, out=True, aliases={"mat2": "y"})
outer = ger = public(products.outer, method=True, out=True, aliases={"vec2": "y"})
addmm = public(products.addmm, method=True)
addmm_ = inplace(addmm)
baddbmm = public(products.baddbmm, method=True)
baddbmm_ = inplace(baddbmm)
mv = public(products.mv, method=True)
inner = public(products.inner, method=True)
kron = public(products.kron, method=True)
cross = public(products.cross, method=True)
trace = public(products.trace, method=True)
vander = public(products.vander, method=True)
multi_dot = public(products.multi_dot, method=True)
combinations = public(products.combinations, method=True)
vecdot = public(products.vecdot)
cartesian_prod = public(products.cartesian_prod)


@public(method=True)
def mm(input: TensorBase, mat2: TensorBase, name: str | None = None) -> TensorLike:
    """The matrix product, with broadcasting of leading axes."""
    return products.matmul(input, mat2)


@public(method=True)
def matrix_transpose(x: TensorBase, name: str | None = None) -> TensorLike:
    """A view with the last two axes exchanged."""
    if x.ndim < 2:
        raise ValueError(
            f"matrix_transpose: Tensor.ndim({x.ndim}) is required to be greater than or equal to 2"
        )
    return shapes.transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


@public(method=True)
def t(input: TensorBase, name: str | None = None) -> TensorLike:
    """The transpose of a matrix, as a view. A vector or a scalar stays as it is."""
    if input.ndim > 2:
        raise ValueError(f"t() takes at most two axes, but received {input.ndim}; use transpose()")
    return shapes.transpose(input, list(range(input.ndim))[::-1])


t_ = inplace(t, rebind=True)


def _paired_axes(axes: Any, rank: int) -> tuple[list[int], list[int]]:
    if isinstance(axes, Tensor):
        axes = axes._t.tolist()
    if isinstance(axes, int):
        if not 0 <= axes <= rank:
            raise ValueError(f"axes must be in [0, {rank}], but received {axes}")
        return list(range(rank - axes, rank)), list(range(axes))
    if not isinstance(axes, (list, tuple)):
        raise TypeError(f"axes must be an int, a list or an eager Tensor, not {axes!r}")
    lists = [one._t.tolist() if isinstance(one, Tensor) else one for one in axes]
    if not lists or not isinstance(lists[0], (list, tuple)):
        lists = [lists]
    first, second = list(lists[0]), list(lists[:2][-1])
    return first + second[len(first) :], second + first[len(second) :]


@public(method=True)
def tensordot(x: TensorBase, y: TensorBase, axes: Any = 2, name: str | None = None) -> TensorLike:
    """The sum of products over pairs of axes.

    `axes` is a count (the last of `x`, the first of `y`), one list for both, or a list for each,
    of which the shorter is completed from the longer.
    """
    return products.tensordot(x, y, *_paired_axes(axes, x.ndim))


@public
def einsum(equation: str, *operands: Any) -> TensorLike:
    """The sum of products that `equation` describes, such as "ij,jk->ik". Case is ignored."""
    equation = equation.lower()
    if len(operands) == 1 and isinstance(operands[0], (list, tuple)):
        operands = tuple(operands[0])
    if "->" not in equation:  # the labels that occur once, in alphabetical order
        free = [label for label in equation if label.isalpha() and equation.count(label) == 1]
        equation += "->" + "..." * ("..." in equation) + "".join(sorted(free))
    return products.einsum(operands, equation)


_EPILOGUES = {"identity": lambda x: x, "relu": activation.relu, "gelu": activation.gelu}


@public
def fp8_fp8_half_gemm_fused(
    x: TensorBase,
    y: TensorBase,
    transpose_x: bool = False,
    transpose_y: bool = False,
    bias: TensorBase | None = None,
    scale: float = 1.0,
    output_dtype: str = "float16",
    act: str = "identity",
    name: str | None = None,
) -> TensorLike:
    """`act(scale * x @ y + bias)` for float8 matrices, summed in float32."""
    check_choice("output_dtype", output_dtype, ("float16", "bfloat16"))
    check_choice("act", act, _EPILOGUES)
    if not all(one._spec.dtype.is_floating_point and one.itemsize == 1 for one in (x, y)):
        raise TypeError(f"x and y must be float8, but they are {x.dtype} and {y.dtype}")
    result = products.matmul(cast(x, "float32"), cast(y, "float32"), transpose_x, transpose_y)
    result = result * scale if bias is None else result * scale + cast(bias, "float32")
    return cast(_EPILOGUES[act](result), output_dtype)


@public(method=True, out=True)
def dot(x: TensorBase, y: TensorBase, name: str | None = None) -> Any:
    """The dot product of two vectors, or of the rows of two matrices. Nothing is conjugated."""
    product = products.dot(x, y)
    return product if release.zero_dim else shapes.unsqueeze(product, [-1])


export(globals())
