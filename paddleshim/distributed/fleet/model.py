"""`paddle.distributed.fleet.model`."""

from paddleshim.distributed.fleet.meta_parallel import PipelineParallel, TensorParallel

__all__ = ["PipelineParallel", "TensorParallel"]
