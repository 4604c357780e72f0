"""The names of `paddle.distributed` that can be imported, but not used."""

from paddleshim._unsupported import Unsupported

_NO_SERVER = "the parameter server is out of scope; train with collective communication"

#: By name, what to do instead.
ADVICE = {
    **dict.fromkeys(("InMemoryDataset", "QueueDataset"), _NO_SERVER),
    **dict.fromkeys(("CountFilterEntry", "ProbabilityEntry", "ShowClickEntry"), _NO_SERVER),
    **dict.fromkeys(("ContextParallel", "PrepareContextParallel"), "use SequenceParallelBegin"),
    **dict.fromkeys(
        ("shutdown_process_group", "restart_process_group"),
        "use destroy_process_group and init_parallel_env",
    ),
    "ConvParallel": "shard the batch instead",
    "split": "use shard_tensor, or fleet's split layers in eager mode",
    "to_distributed": "give parallelize a plan",
}

globals().update({name: Unsupported(f"distributed.{name}", text) for name, text in ADVICE.items()})
