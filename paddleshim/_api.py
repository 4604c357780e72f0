"""The names at the top level of `paddle`. Subpackages need no line here."""

from paddleshim._core.dtype import DataType as dtype
from paddleshim._core.dtype import get_default_dtype, set_default_dtype
from paddleshim._core.namespace import reexport
from paddleshim._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, XPUPlace
from paddleshim._core.printing import set_printoptions
from paddleshim._core.tensor import Size, Tensor
from paddleshim._graph.recorder import disable_static, enable_static, in_dynamic_mode
from paddleshim.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from paddleshim.tensor import *

bool = dtype.BOOL
uint8 = dtype.UINT8
int8 = dtype.INT8
int16 = short = dtype.INT16
int32 = int = dtype.INT32
int64 = long = dtype.INT64
float16 = half = dtype.FLOAT16
bfloat16 = dtype.BFLOAT16
float32 = float = dtype.FLOAT32
float64 = double = dtype.FLOAT64
complex64 = cfloat = dtype.COMPLEX64
complex128 = cdouble = dtype.COMPLEX128
float8_e4m3fn = dtype.FLOAT8_E4M3FN
float8_e5m2 = dtype.FLOAT8_E5M2

reexport(globals())
