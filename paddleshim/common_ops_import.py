"""`paddle.common_ops_import`: what hand-written operators usually import."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.base import core
from paddleshim.base.data_feeder import (
    check_dtype,
    check_type,
    check_variable_and_dtype,
    convert_dtype,
)
from paddleshim.base.framework import (
    OpProtoHolder,
    Variable,
    _dygraph_tracer,
    convert_np_dtype_to_dtype_,
    default_main_program,
    device_guard,
    dygraph_only,
    in_dygraph_mode,
    in_dynamic_or_pir_mode,
    in_pir_mode,
)
from paddleshim.base.layer_helper import LayerHelper
from paddleshim.framework.param_attr import ParamAttr

reexport(globals())
