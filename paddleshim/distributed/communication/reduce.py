"""`paddle.distributed.communication.reduce`."""

from paddleshim._unsupported import Unsupported
from paddleshim.distributed.collective import ReduceOp, reduce

__all__ = ["ReduceOp", "reduce"]

_get_reduce_op = Unsupported("Paddle's process groups", "call paddle.distributed.all_reduce")
