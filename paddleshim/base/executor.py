"""`paddle.base.executor`."""

from paddleshim._graph.scope import global_scope, scope_guard
from paddleshim.static.executor import Executor

__all__ = ["Executor", "global_scope", "scope_guard"]
