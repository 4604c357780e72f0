"""The methods of dense tensors that belong to `paddle.sparse` and `paddle.signal`.

Neither module is imported until one of its methods is used.
"""

from __future__ import annotations

import importlib
from typing import Any

from paddleshim._core.errors import NotSparseError
from paddleshim._core.public import method
from paddleshim._core.tensor import TensorBase


class _Borrowed:
    """A function of another module, as a method."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __get__(self, tensor: Any, owner: type) -> Any:
        function = getattr(importlib.import_module(f"paddleshim.{self.module}"), self.name)
        return function if tensor is None else function.__get__(tensor)


for _module, _names in {
    "signal": ("stft", "istft"),
    "sparse._tensor": ("to_sparse_coo", "to_sparse_csr"),
    "sparse.unary": ("coalesce",),
}.items():
    for _name in _names:
        setattr(TensorBase, _name, _Borrowed(_module, _name))


def _constant(name: str, answer: Any, doc: str) -> None:
    def constant(x: Any) -> Any:
        return answer

    constant.__name__, constant.__doc__ = name, doc
    method(constant)


_constant("is_dense", True, "Whether every element is stored.")
_constant("is_sparse", False, "Whether it is a COO or CSR tensor.")
_constant("is_sparse_coo", False, "Whether it is a COO tensor.")
_constant("is_sparse_csr", False, "Whether it is a CSR tensor.")
_constant("sparse_dim", 0, "The number of sparse axes.")


@method
def dense_dim(x: Any) -> int:
    """The number of dense axes."""
    return x.ndim


def _only_sparse(name: str) -> None:
    def refuse(x: Any) -> Any:
        raise NotSparseError(f"{name}() is for sparse tensors, but this one is dense")

    refuse.__name__, refuse.__doc__ = name, "Only sparse tensors have this."
    method(refuse)


for _name in ("to_dense", "values", "indices", "crows", "cols", "nnz", "is_coalesced"):
    _only_sparse(_name)
