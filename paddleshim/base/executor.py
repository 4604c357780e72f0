"""`paddle.base.executor`."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._graph.scope import Scope, global_scope, scope_guard
from paddleshim.static.executor import Executor

__all__ = ["Executor", "global_scope", "scope_guard"]


def _fetch_var(name: str, scope: Scope | None = None, return_numpy: bool = True) -> Any:
    """The value that a scope holds for a persistable variable."""
    variable = (scope or global_scope()).find_var(name)
    if variable is None:
        raise AssertionError(f"the scope has no {name!r}; only persistable variables are kept")
    return np.array(variable.get_tensor()) if return_numpy else variable.get_tensor()
