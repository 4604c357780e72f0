"""The names at the top level of `paddle`. Subpackages need no line here."""

from math import e, inf, nan, pi

from paddleshim._core.dtype import get_default_dtype, set_default_dtype
from paddleshim._core.namespace import reexport
from paddleshim._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, XPUPlace
from paddleshim._core.printing import set_printoptions
from paddleshim._core.tensor import Size, Tensor
from paddleshim._ir.recorder import disable_static, enable_static, in_dynamic_mode
from paddleshim.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from paddleshim.device.selection import (
    get_cudnn_version,
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_mlu,
    is_compiled_with_npu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from paddleshim.framework import (
    ParamAttr,
    async_save,
    clear_async_save_task_queue,
    get_flags,
    load,
    save,
    set_flags,
)
from paddleshim.framework.dtype import *
from paddleshim.framework.flags import disable_signal_handler
from paddleshim.framework.parameter import LazyGuard, create_parameter
from paddleshim.reader import batch
from paddleshim.static.custom import custom_op
from paddleshim.tensor import *
from paddleshim.utils.dlpack import from_dlpack, to_dlpack

newaxis = None
set_default_device = set_device


Tensor.create_parameter = create_parameter  # type: ignore[assignment]

reexport(globals())
