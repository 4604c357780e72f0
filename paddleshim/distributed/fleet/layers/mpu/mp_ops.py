"""The differentiable collective operations that model-parallel layers are made of."""

from paddleshim.distributed.collective import _c_concat, _c_identity, _c_split, _mp_allreduce

__all__ = ["_c_concat", "_c_identity", "_c_split", "_mp_allreduce"]
