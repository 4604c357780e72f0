"""`paddle.framework`: modes, flags, parameters and checkpoints."""

from paddleshim._core.dtype import get_default_dtype, set_default_dtype
from paddleshim._core.namespace import reexport
from paddleshim._core.parameter import EagerParamBase
from paddleshim._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, XPUPlace
from paddleshim._ir.recorder import disable_static, enable_static, in_dynamic_mode
from paddleshim._lazy import defer as _defer
from paddleshim.framework.flags import get_flags, set_flags
from paddleshim.framework.io import async_save, clear_async_save_task_queue, load, save
from paddleshim.framework.param_attr import ParamAttr

in_dygraph_mode = in_dynamic_mode

reexport(globals())
_defer(
    globals(),
    {
        "core": "base",
        "LayerHelper": "base.layer_helper",
        "seed": "tensor.generator",
        **dict.fromkeys(["grad", "no_grad"], "autograd"),
        **dict.fromkeys(
            [
                "Block",
                "Parameter",
                "Program",
                "Variable",
                "_current_expected_place",
                "_current_expected_place_",
                "_dygraph_tracer",
                "_no_check_dy2st_diff",
                "convert_np_dtype_to_dtype_",
                "dygraph_only",
                "in_dynamic_or_pir_mode",
                "in_pir_mode",
                "use_pir_api",
            ],
            "base.framework",
        ),
    },
)
