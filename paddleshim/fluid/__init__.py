"""`paddle.fluid`: the API of Paddle 1.x and early 2.x, as adapters over the current one."""

# mypy: disable-error-code="no-redef"

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.base import *
from paddleshim.base import (
    backward,
    compiler,
    executor,
    layer_helper,
    lod_tensor,
    op,
    reader,
    unique_name,
    wrapped_decorator,
)
from paddleshim.fluid import (
    clip,
    core,
    dygraph,
    framework,
    initializer,
    io,
    layers,
    nets,
    optimizer,
    param_attr,
    regularizer,
)
from paddleshim.fluid.data_feeder import DataFeeder
from paddleshim.fluid.dygraph import Layer, load_dygraph, save_dygraph
from paddleshim.fluid.dygraph.losses import *
from paddleshim.fluid.dygraph.nn import *
from paddleshim.fluid.dygraph.nn import BatchNorm, Flatten, SpectralNorm
from paddleshim.fluid.framework import (
    _non_static_mode,
    cuda_pinned_places,
    program_guard,
    require_version,
)
from paddleshim.fluid.input import data, embedding, one_hot
from paddleshim.fluid.io import load, load_program_state, save, set_program_state
from paddleshim.fluid.parallel_executor import ParallelExecutor
from paddleshim.fluid.param_attr import WeightNormParamAttr
from paddleshim.nn.initializer import set_global_initializer
from paddleshim.utils import install_check

_MODULES = """backward compiler executor install_check layer_helper lod_tensor op reader
unique_name wrapped_decorator"""
for _name in _MODULES.split():
    _alias_module(f"{__name__}.{_name}", globals()[_name])

reexport(globals())
_LATER = {
    "fluid.dataset": "DatasetFactory InMemoryDataset QueueDataset",
    "fluid.transpiler": "DistributeTranspiler DistributeTranspilerConfig memory_optimize "
    "release_memory",
}
_defer(globals(), {name: module for module, names in _LATER.items() for name in names.split()})
