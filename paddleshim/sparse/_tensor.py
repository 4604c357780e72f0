"""The sparse tensor: a pattern of positions, and a dense tensor of the values there.

Both parts are ordinary tensors or static variables, so sparse operators work in both modes. A CSR
tensor is held like a COO one whose entries are in the order of their rows.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import torch

from paddleshim._core import printing
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.errors import NotSparseError
from paddleshim._core.kernel import assign
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import ElementCount, Size, Tensor, TensorBase, describe
from paddleshim._kernels import shape as shapes
from paddleshim._kernels import sparse as kernels


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where the entries are."""

    #: A row for each sparse axis and a column for each entry.
    indices: Any
    #: The size of each sparse axis: an int, or a variable if it is not known yet.
    sizes: Sequence[Any]
    csr: bool = False
    #: The positions are known to be in order and all different.
    coalesced: bool = False
    #: What submanifold convolutions have worked out about these positions.
    neighbours: dict[Any, Any] = field(default_factory=dict, init=False)


def _forward(name: str) -> Any:
    """An attribute that is that of the values."""
    return property(
        lambda self: getattr(self._values, name),
        lambda self, value: setattr(self._values, name, value),
    )


class SparseTensor(Tensor):
    """A COO or CSR tensor. Dense operators refuse it."""

    def __init__(self, pattern: Pattern, values: Any) -> None:
        self._pattern, self._values = pattern, values

    @property
    def _t(self) -> NoReturn:  # type: ignore[override]
        raise NotSparseError(
            f"this needs a dense tensor, but {describe(self)} is sparse: "
            "use a function of paddle.sparse, or to_dense()"
        )

    def _with(self, values: Any) -> SparseTensor:
        """Other values at the same positions."""
        return SparseTensor(self._pattern, values)

    # Description

    @property
    def _torch_dtype(self) -> torch.dtype:
        return self._spec.dtype

    @property
    def _spec(self) -> Spec:
        values = self._values._spec
        sizes = [size if isinstance(size, int) else UNKNOWN for size in self._pattern.sizes]
        return Spec((*sizes, *values.shape[1:]), values.dtype)

    @property
    def shape(self) -> Size:
        return Size(self._spec.shape)

    @property
    def ndim(self) -> int:
        return self._spec.ndim

    @property
    def size(self) -> ElementCount:
        count = ElementCount(math.prod(self.shape))
        count.shape = self.shape
        return count

    def __len__(self) -> int:
        return self.shape[0]

    dtype, place, stop_gradient, is_leaf = map(
        _forward, ("dtype", "place", "stop_gradient", "is_leaf")
    )

    def is_dense(self) -> bool:
        return False

    def is_sparse(self) -> bool:
        return True

    def is_sparse_coo(self) -> bool:
        return not self._pattern.csr

    def is_sparse_csr(self) -> bool:
        return self._pattern.csr

    def sparse_dim(self) -> int:
        return 2 if self._pattern.csr else len(self._pattern.sizes)

    def dense_dim(self) -> int:
        return self._values.ndim - 1

    def nnz(self) -> int:
        """The number of entries."""
        return self._values.shape[0]

    def __repr__(self) -> str:
        head = f"Tensor(shape={list(self.shape)}, dtype={self.dtype}"
        if not isinstance(self._values, Tensor):
            return f"{head}, {'CSR' if self._pattern.csr else 'COO'})"
        names = ("crows", "cols", "values") if self._pattern.csr else ("indices", "values")
        parts = [
            f"{name}={printing.format_elements(getattr(self, name)()._t.detach(), 8 + len(name))}"
            for name in names
        ]
        head += f", place={self.place}, stop_gradient={self.stop_gradient}"
        return ", \n       ".join([head, *parts]) + ")"

    def __format__(self, spec: str) -> str:
        return object.__format__(self, spec)

    # Parts

    def _layout(self, method: str, csr: bool) -> Pattern:
        if self._pattern.csr != csr:
            raise NotSparseError(f"{method}() is only for {'CSR' if csr else 'COO'} tensors")
        return self._pattern

    def values(self) -> Any:
        """The value of each entry, on the same memory."""
        return self._values[:]

    def indices(self) -> Any:
        """A row for each sparse axis and a column for each entry."""
        return self._layout("indices", csr=False).indices[:]

    def is_coalesced(self) -> bool:
        """Whether the positions are known to be in order and all different."""
        return self._layout("is_coalesced", csr=False).coalesced

    def crows(self) -> Any:
        """Where each row starts and the last one ends, counted from zero in each matrix."""
        pattern = self._layout("crows", csr=True)
        return kernels.sparse_row_bounds(pattern.indices, pattern.sizes)

    def cols(self) -> Any:
        """The column of each entry."""
        return self._layout("cols", csr=True).indices[-1]

    def to_dense(self) -> Any:
        """The dense tensor. As in Paddle, entries at one position add up only after `coalesce`."""
        return kernels.sparse_to_dense(self._pattern.indices, self._values, self._pattern.sizes)

    # Gradients

    @property
    def grad(self) -> Any:
        grad = self._values.grad
        return None if grad is None else self._with(grad)

    @grad.setter
    def grad(self, grad: Any) -> None:
        self._values.grad = self._seed(grad)

    def _seed(self, grad: Any) -> Any:
        """The values of a sparse or dense gradient at these positions."""
        if grad is None:
            return None
        if grad.shape != self.shape:
            raise ValueError(f"the gradient of {describe(self)} cannot be {describe(grad)}")
        if isinstance(grad, SparseTensor):
            own, theirs = self._pattern.indices, grad._pattern.indices
            if len(own) == len(theirs):
                return kernels.sparse_look_up(theirs, grad._values, own)
            grad = grad.to_dense()
        return kernels.sparse_gather(grad, self._pattern.indices)

    def backward(self, grad_tensor: Any = None, retain_graph: bool = False, **options: Any) -> None:
        self._values.backward(self._seed(grad_tensor), retain_graph, **options)

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        self._values.clear_gradient(set_to_zero)

    clear_grad = clear_gradient

    def retain_grads(self) -> None:
        self._values.retain_grads()

    def register_hook(self, hook: Any) -> Any:
        return self._values.register_hook(lambda grad: self._seed(hook(self._with(grad))))

    def detach(self) -> SparseTensor:
        return self._with(self._values.detach())

    # Copying

    def _mapped(self, function: Any) -> SparseTensor:
        pattern = replace(self._pattern, indices=function(self._pattern.indices))
        return SparseTensor(pattern, function(self._values))

    def clone(self, name: str | None = None) -> SparseTensor:
        return self._mapped(assign)

    def cpu(self) -> SparseTensor:
        return self._mapped(lambda part: part.cpu()[:])

    def cuda(self, device_id: int | None = None, blocking: bool = True) -> SparseTensor:
        return self._mapped(lambda part: part.cuda(device_id, blocking)[:])

    def copy_(self, other: Any, blocking: bool = True, *, non_blocking: bool = False) -> Any:
        """Take a copy of the entries of a sparse tensor of the same layout."""
        sparse(other)._layout("copy_", self._pattern.csr)
        twin = other.detach()._mapped(lambda part: part.to(self.place, copy=True))
        twin.stop_gradient = self.stop_gradient
        self._pattern, self._values = twin._pattern, twin._values
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> SparseTensor:
        return self._mapped(lambda part: copy.deepcopy(part, memo))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return SparseTensor, (replace(self._pattern), self._values)


def sparse(x: Any, name: str = "x") -> SparseTensor:
    """An argument that has to be sparse."""
    if not isinstance(x, TensorBase):
        raise NotATensorError(f"{name} must be a sparse Tensor, but received {type(x).__name__}")
    if not isinstance(x, SparseTensor):
        raise NotSparseError(f"{name} must be sparse, but it is the dense {describe(x)}")
    return x


def sizes_of(x: Any) -> list[Any]:
    """The sizes of a tensor, with a variable for each that is not known yet."""
    if isinstance(x, SparseTensor):
        return [*x._pattern.sizes, *sizes_of(x._values)[1:]]
    sizes = x._spec.shape
    return [shapes.shape(x)[axis] if n == UNKNOWN else n for axis, n in enumerate(sizes)]


def assembled(
    indices: Any, values: Any, sizes: Sequence[Any], csr: bool, coalesce: bool = False
) -> SparseTensor:
    """The tensor with these entries, which are put in order if asked or if it is CSR."""
    if csr and (len(sizes) not in (2, 3) or values.ndim > 1):
        raise ValueError(f"a CSR tensor has 2 or 3 axes, not {len(sizes) + values.ndim - 1}")
    if csr or coalesce:
        indices, values = kernels.sparse_coalesce(indices, values)
    return SparseTensor(Pattern(indices, sizes, csr, csr or coalesce), values)


def fully_sparse(x: SparseTensor) -> SparseTensor:
    """`x` without dense axes."""
    if not x.dense_dim():
        return x
    indices, values = kernels.sparse_spread(x._pattern.indices, x._values)
    return assembled(indices, values, sizes_of(x), csr=False)


def as_leaf(x: SparseTensor) -> SparseTensor:
    """Start a new graph in eager mode, as Paddle does wherever it makes a CSR tensor."""
    if not isinstance(x._values, Tensor):
        return x
    leaf = x.detach()
    leaf.stop_gradient = x.stop_gradient
    return leaf


def to_sparse_coo(x: Any, sparse_dim: int) -> SparseTensor:
    """The COO tensor over the first `sparse_dim` axes. A sparse tensor keeps its own axes."""
    if isinstance(x, SparseTensor):
        return SparseTensor(replace(x._pattern, csr=False), x.values()) if x._pattern.csr else x
    if not 0 < sparse_dim <= x.ndim:
        raise ValueError(f"sparse_dim must be in [1, {x.ndim}], but received {sparse_dim}")
    indices = kernels.sparse_nonzero(x, sparse_dim)
    pattern = Pattern(indices, sizes_of(x)[:sparse_dim], coalesced=True)
    return SparseTensor(pattern, kernels.sparse_gather(x, indices))


def to_sparse_csr(x: Any) -> SparseTensor:
    """The CSR tensor of a matrix or a batch. As in Paddle, no gradient passes back to `x`."""
    if x.is_sparse_csr():
        return x
    if x.ndim not in (2, 3):
        raise ValueError(f"a CSR tensor has 2 or 3 axes, but this is {describe(x)}")
    x = fully_sparse(to_sparse_coo(x, x.ndim))
    if x._pattern.coalesced:
        return as_leaf(SparseTensor(replace(x._pattern, csr=True), x._values))
    return as_leaf(assembled(x._pattern.indices, x._values, x._pattern.sizes, csr=True))
