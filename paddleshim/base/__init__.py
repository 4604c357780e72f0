"""`paddle.base`: Paddle's internal names, for the scripts and tests that use them."""

from paddleshim._core import unique_name
from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim._ir.backward import append_backward, gradients
from paddleshim._lazy import defer as _defer
from paddleshim.base import (
    backward,
    core,
    data_feeder,
    dygraph,
    executor,
    framework,
    wrapped_decorator,
)
from paddleshim.base.core import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    DenseTensor,
    DenseTensorArray,
    LoDTensor,
    LoDTensorArray,
    Scope,
    Tensor,
    XPUPlace,
)
from paddleshim.base.dygraph import disable_dygraph, enable_dygraph
from paddleshim.base.executor import *
from paddleshim.base.framework import (
    Program,
    Variable,
    cpu_places,
    cuda_places,
    default_main_program,
    default_startup_program,
    device_guard,
    get_flags,
    in_dygraph_mode,
    in_dynamic_or_pir_mode,
    in_pir_mode,
    is_compiled_with_cuda,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    name_scope,
    program_guard,
    set_flags,
)
from paddleshim.base.lod_tensor import create_lod_tensor, create_random_int_lodtensor
from paddleshim.framework import param_attr
from paddleshim.framework.param_attr import ParamAttr
from paddleshim.nn import initializer
from paddleshim.static import compiled as compiler
from paddleshim.static.compiled import BuildStrategy, CompiledProgram, ExecutionStrategy

libpaddle = core
enable_imperative, disable_imperative = enable_dygraph, disable_dygraph

for _name in ("compiler", "initializer", "libpaddle", "param_attr", "unique_name"):
    _alias_module(f"{__name__}.{_name}", globals()[_name])

reexport(globals())
_defer(
    globals(),
    {
        "DataFeeder": "fluid.data_feeder",
        "DataLoader": "io",
        "PyReader": "base.reader",
        "require_version": "utils",
    },
)
