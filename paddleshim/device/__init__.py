"""`paddle.device`: the CPU and the GPUs that torch sees. Called, it gives a `Device`."""

import sys
from types import ModuleType

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer
from paddleshim.device.cuda import *
from paddleshim.device.generators import *
from paddleshim.device.selection import *
from paddleshim.device.selection import Device, _convert_to_place, set_device, synchronize
from paddleshim.device.streams import *

set_default_device = set_device
device_to_place = _convert_to_place

reexport(globals())

_KINDS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
_TYPED_TENSORS = {f"{kind}Tensor": "tensor.conversion" for kind in _KINDS}
defer(globals(), _TYPED_TENSORS)


class _Callable(ModuleType):
    __call__ = staticmethod(Device)


sys.modules[__name__].__class__ = _Callable
