"""`paddle.distributed.communication.reduce`."""

from paddleshim.distributed.collective import ReduceOp, reduce

__all__ = ["ReduceOp", "reduce"]
