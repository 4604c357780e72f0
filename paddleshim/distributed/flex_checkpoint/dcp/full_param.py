"""`paddle.distributed.flex_checkpoint.dcp.full_param`."""

from paddleshim._formats.whole_state import full_param

__all__ = ["full_param"]
