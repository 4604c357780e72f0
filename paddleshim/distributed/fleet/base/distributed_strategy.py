"""`DistributedStrategy`. What is not implemented is refused when it is switched on."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from paddleshim import _hints
from paddleshim._core.namespace import export
from paddleshim._unsupported import NO_SERVER, refuse

#: The switches of static mode.
SWITCHES = ("amp", "gradient_merge", "pipeline", "recompute")

#: The settings whose keys are checked, with their defaults.
_CONFIGS: dict[str, dict[str, Any]] = {
    "amp_configs": {
        "init_loss_scaling": 32768.0,
        "incr_every_n_steps": 1000,
        "decr_every_n_nan_or_inf": 2,
        "incr_ratio": 2.0,
        "decr_ratio": 0.8,
        "use_dynamic_loss_scaling": True,
        "custom_white_list": [],
        "custom_black_list": [],
        "custom_black_varnames": [],
        "use_pure_fp16": False,
        "use_fp16_guard": True,
        "use_optimizer_fp16": False,
        "use_pure_bf16": False,
    },
    "gradient_merge_configs": {"k_steps": 1, "avg": True},
    "gradient_scale_configs": {"scale_strategy": "avg", "scale_gradient": False},
    "pipeline_configs": {
        "micro_batch_size": 1,
        "accumulate_steps": 1,
        "schedule_mode": "1F1B",
        "p2p_cache_shape": True,
        "enable_partial_send_recv": True,
    },
    "recompute_configs": {
        "checkpoints": [],
        "enable_offload": False,
        "checkpoint_shape": [],
        "enable_tuning": False,
        "refined_ops_patterns": [],
    },
}

#: Strategies that must stay off, with advice. Their `NAME_configs` may be set and do nothing,
#: except that `tensor_init_seed` seeds a model-parallel job.
UNIMPLEMENTED = {
    **dict.fromkeys(("adaptive_localsgd", "asp", "auto", "auto_search", "dgc", "elastic"), ""),
    **dict.fromkeys(("fp16_allreduce", "heter_ccl_mode", "lars", "localsgd", "qat"), ""),
    "a_sync": NO_SERVER,
    "lamb": "use paddle.optimizer.Lamb",
    "sharding": "use hybrid_configs' sharding_degree in eager mode, or shard_optimizer",
    "sync_batch_norm": "use nn.SyncBatchNorm",
    "tensor_parallel": "use hybrid_configs' mp_degree in eager mode, or shard_tensor",
}
_DEGREES = ("dp_degree", "mp_degree", "pp_degree", "sharding_degree")


class DistributedStrategy:
    """How fleet spreads training over a job's processes.

    Assigning to `NAME_configs` changes only the keys that are given. Annotations by
    `shard_tensor` are always followed, so `semi_auto` is a hint.
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self) -> None:
        vars(self).update(_hints.STRATEGY_SETTINGS, **copy.deepcopy(_CONFIGS))
        vars(self).update(dict.fromkeys((*SWITCHES, *UNIMPLEMENTED, "semi_auto"), False))
        vars(self).update({f"{name}_configs": {} for name in UNIMPLEMENTED})
        degrees = dict.fromkeys((*_DEGREES, "sep_degree", "cp_degree"), 1)
        vars(self)["hybrid_configs"] = {**degrees, "dp_degree": -1}

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise TypeError(f"DistributedStrategy has no setting {name!r} in paddleshim")
        if name in UNIMPLEMENTED and value:
            refuse(f"strategy.{name}", UNIMPLEMENTED[name])
        if name in _CONFIGS and (unknown := value.keys() - _CONFIGS[name].keys()):
            raise AssertionError(f"{name} has no key {unknown.pop()!r}, only {[*_CONFIGS[name]]}")
        if name.endswith("_configs"):
            value = {**getattr(self, name), **value}
        if name == "hybrid_configs":
            for key, degree in value.items():
                if key.endswith("_degree") and key not in _DEGREES and degree not in (1, -1):
                    refuse(f"{key}={degree}")
        vars(self)[name] = value

    def __repr__(self) -> str:
        on = [f"{name}={vars(self)[f'{name}_configs']}" for name in SWITCHES if vars(self)[name]]
        return f"DistributedStrategy({', '.join([*on, f'hybrid={self.hybrid_configs}'])})"


export(globals())
