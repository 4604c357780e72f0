"""`paddle.distributed`: training in several processes, on `torch.distributed`."""

import typing

from paddleshim._core.namespace import reexport
from paddleshim._job.environment import *
from paddleshim._job.group import *
from paddleshim._lazy import defer as _defer
from paddleshim._unsupported import NO_SERVER as _NO_SERVER
from paddleshim._unsupported import mark_unsupported as _mark
from paddleshim.distributed.collective import *
from paddleshim.distributed.launch.main import launch
from paddleshim.distributed.objects import *
from paddleshim.distributed.point_to_point import *
from paddleshim.distributed.processes import *

if typing.TYPE_CHECKING:
    from paddleshim.distributed.parallel import DataParallel

for _names, _advice in {
    "CountFilterEntry ProbabilityEntry ShowClickEntry": _NO_SERVER,
    "ContextParallel PrepareContextParallel": "use SequenceParallelBegin",
    "shutdown_process_group restart_process_group": "use destroy_process_group, init_parallel_env",
    "ConvParallel": "shard the batch instead",
    "split": "use shard_tensor, or fleet's split layers in eager mode",
    "to_distributed": "give parallelize a plan",
}.items():
    _mark(globals(), _names, _advice)

reexport(globals())

#: By module, the names that are imported when first used: most need layers, and loaders need us.
_LATER = {
    "parallel": "DataParallel",
    "fleet.dataset": "InMemoryDataset QueueDataset",
    "fleet.base.topology": "ParallelMode",
    "auto_parallel.process_mesh": "ProcessMesh get_mesh set_mesh",
    "auto_parallel.placement_type": "Placement Shard Replicate Partial ReduceType",
    "auto_parallel.api": """DistAttr shard_tensor reshard dtensor_from_fn unshard_dtensor
        in_auto_parallel_align_mode""",
    "auto_parallel.training": """shard_layer shard_optimizer shard_scaler shard_dataloader
        ShardingStage1 ShardingStage2 ShardingStage3""",
    "auto_parallel.local_layer": "LocalLayer local_map",
    "auto_parallel.model": "DistModel Strategy to_static",
    "auto_parallel.plans": """parallelize ColWiseParallel RowWiseParallel PrepareLayerInput
        PrepareLayerOutput SequenceParallelBegin SequenceParallelEnd SequenceParallelEnable
        SequenceParallelDisable SplitPoint""",
    "checkpoint.save_state_dict": "save_state_dict",
    "checkpoint.load_state_dict": "load_state_dict load_merged_state_dict",
    "flex_checkpoint.dcp.sharded_weight": """ShardedWeight ShardedStateDict shard_weight
        build_sharded_state_dict""",
}
_defer(
    globals(), {x: f"distributed.{path}" for path, names in _LATER.items() for x in names.split()}
)
