"""`paddle.base.executor`."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.dtype import dtype_name
from paddleshim._ir.scope import DenseTensor, Scope, global_scope, scope_guard
from paddleshim.static.dataset_runs import FetchHandler  # noqa: F401
from paddleshim.static.executor import Executor

__all__ = ["Executor", "global_scope", "scope_guard"]


def _fetch_var(name: str, scope: Scope | None = None, return_numpy: bool = True) -> Any:
    """The value that a scope holds for a persistable variable."""
    variable = (scope or global_scope()).find_var(name)
    if variable is None:
        raise AssertionError(f"the scope has no {name!r}; only persistable variables are kept")
    return np.array(variable.get_tensor()) if return_numpy else variable.get_tensor()


def as_numpy(tensor: Any) -> Any:
    """A fetched tensor as an array, or a list of them as a list of arrays."""
    return list(map(as_numpy, tensor)) if isinstance(tensor, list) else np.array(tensor)


def _as_lodtensor(data: Any, place: Any, dtype: Any = None) -> DenseTensor:
    """A feed as a tensor. An array keeps its dtype; numbers and lists need to be given one."""
    if not isinstance(data, np.ndarray):
        if dtype is None:
            raise AssertionError("a feed that is not an array needs a dtype")
        if np.array(data).dtype.kind not in "biufc":
            raise TypeError(f"a feed must hold numbers, but received {data!r}")
        data = np.array(data, dtype_name(dtype))
    tensor = DenseTensor()
    tensor.set(data, place)
    return tensor
