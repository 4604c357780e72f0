"""The module in which Paddle defines `LazyGuard`."""

from paddleshim.framework.parameter import LazyGuard

__all__ = ["LazyGuard"]
