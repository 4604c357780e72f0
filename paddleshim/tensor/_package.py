"""What `paddle.tensor` has beyond its names."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any

from paddleshim._core.namespace import missing
from paddleshim.tensor.conversion import as_tensor

#: Paddle's own submodules. Ours are cut more finely, so each also answers for its neighbours.
_SUBMODULES = (
    "attribute",
    "creation",
    "linalg",
    "logic",
    "manipulation",
    "math",
    "random",
    "search",
    "stat",
)
#: These are in `paddle.tensor`, but not in `paddle`.
_NOT_AT_TOP_LEVEL = """
    create_tensor exponential_ fill_constant fill_diagonal_ finish_package gaussian
    gaussian_ put_along_axis_ random_ repeat setitem split_with_sizes top_p_sampling uniform_
    fill_diagonal_tensor fill_diagonal_tensor_ fp8_fp8_half_gemm_fused
    cholesky_inverse cholesky_solve cond corrcoef cov det eig eigh eigvals householder_product inv
    lstsq lu lu_solve lu_unpack matrix_exp matrix_norm matrix_power matrix_rank multi_dot ormqr
    pca_lowrank pinv qr slogdet solve svd svd_lowrank svdvals triangular_solve vector_norm
""".split()  # noqa: SIM905


class _CallableModule(ModuleType):
    """`paddle.tensor(data)` is torch's spelling of `to_tensor`."""

    __call__ = staticmethod(as_tensor)


def finish_package(path: str) -> None:
    """Make the package callable, and find its functions under Paddle's submodule paths."""
    package: Any = sys.modules[path]
    package.__class__ = _CallableModule
    functions = {name: vars(package)[name] for name in package.__all__}
    package.__all__ = [name for name in functions if name not in _NOT_AT_TOP_LEVEL]

    def look_up(module: str, name: str) -> Any:
        if name not in functions:
            raise missing(module, name)
        return functions[name]

    for module in (f"{path}.{name}" for name in _SUBMODULES):
        vars(sys.modules[module]).setdefault("__getattr__", functools.partial(look_up, module))
