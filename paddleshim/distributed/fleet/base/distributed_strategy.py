"""`DistributedStrategy`. What is not implemented is refused when it is switched on."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export

#: Settings that tune Paddle's own engine and change no result, with their defaults.
HINTS = {
    "build_strategy": None,
    "conv_workspace_size_limit": 512,
    "cudnn_batchnorm_spatial_persistent": False,
    "cudnn_exhaustive_search": False,
    "execution_strategy": None,
    "find_unused_parameters": False,
    "fuse_all_reduce_ops": True,
    "fuse_grad_size_in_MB": 32,
    "fuse_grad_size_in_num": 8,
    "last_comm_group_size_MB": 1.0,
    "nccl_comm_num": 1,
    "sync_nccl_allreduce": True,
    "use_hierarchical_allreduce": False,
    "without_graph_optimization": True,
}

#: Strategies that must stay off. The `NAME_configs` of each may be set, as they then do nothing,
#: except that `tensor_init_seed` seeds a model-parallel job.
UNIMPLEMENTED = (
    "a_sync",
    "adaptive_localsgd",
    "amp",
    "asp",
    "auto",
    "dgc",
    "fp16_allreduce",
    "gradient_merge",
    "heter_ccl_mode",
    "lamb",
    "lars",
    "localsgd",
    "pipeline",
    "qat",
    "recompute",
    "semi_auto",
    "sharding",
    "sync_batch_norm",
    "tensor_parallel",
)

_FREE_DEGREES = ("dp_degree", "mp_degree")
_OTHER_DEGREES = ("mp_degree", "pp_degree", "sharding_degree", "sep_degree", "cp_degree")


def _refuse(setting: str) -> NotImplementedError:
    return NotImplementedError(f"paddleshim has data and model parallelism only, not {setting}")


class DistributedStrategy:
    """How fleet spreads training over a job's processes."""

    fuse_grad_size_in_MB: int
    hybrid_configs: dict[str, Any]
    tensor_parallel_configs: dict[str, Any]

    def __init__(self) -> None:
        vars(self).update(HINTS)
        for name in UNIMPLEMENTED:
            vars(self).update({name: False, f"{name}_configs": {}})
        vars(self)["hybrid_configs"] = {"dp_degree": -1, **dict.fromkeys(_OTHER_DEGREES, 1)}

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise TypeError(f"DistributedStrategy has no setting {name!r} in paddleshim")
        if name in UNIMPLEMENTED and value:
            raise _refuse(f"strategy.{name}")
        if name.endswith("_configs"):
            value = {**getattr(self, name), **value}
        if name == "hybrid_configs":
            for key, degree in value.items():
                if key.endswith("_degree") and key not in _FREE_DEGREES and degree not in (1, -1):
                    raise _refuse(f"{key}={degree}")
        vars(self)[name] = value


export(globals())
