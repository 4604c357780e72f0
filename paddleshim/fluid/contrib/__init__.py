"""`paddle.fluid.contrib`: what was contributed to `fluid`, and published models came to use."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.fluid.contrib import extend_optimizer, layers, mixed_precision, reader, statistics
from paddleshim.fluid.contrib.extend_optimizer import *
from paddleshim.fluid.contrib.layers import *
from paddleshim.fluid.contrib.reader import *
from paddleshim.fluid.contrib.statistics import *

for _path, _module in {
    "extend_optimizer.extend_optimizer_with_weight_decay": extend_optimizer,
    "memory_usage_calc": statistics,
    "mixed_precision.decorator": mixed_precision,
    "mixed_precision.fp16_lists": mixed_precision,
    "op_frequence": statistics,
    "reader.distributed_reader": reader,
}.items():
    _alias_module(f"{__name__}.{_path}", _module)

reexport(globals())
