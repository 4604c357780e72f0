"""`paddle.nn.parameter`: torch's path to `Parameter`."""

from paddleshim.framework.parameter import Parameter

__all__ = ["Parameter"]
