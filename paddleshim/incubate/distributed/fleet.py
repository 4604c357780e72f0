"""`paddle.incubate.distributed.fleet`."""

from paddleshim.distributed.fleet.recompute.recompute import recompute_hybrid, recompute_sequential

__all__ = ["recompute_hybrid", "recompute_sequential"]
