"""`paddle.framework.dtype`: the dtypes, by the names that `paddle` also has."""

from paddleshim._core.dtype import DataType as dtype
from paddleshim._core.namespace import reexport
from paddleshim.tensor.attribute import finfo, iinfo  # noqa: F401

bool = dtype.BOOL
uint8 = dtype.UINT8
int8 = dtype.INT8
uint16 = dtype.UINT16
uint32 = dtype.UINT32
uint64 = dtype.UINT64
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
pstring = dtype.PSTRING
raw = dtype.UNDEFINED

reexport(globals())
