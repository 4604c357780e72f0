"""`paddle.framework.dtype`."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._api import (
    bfloat16,
    bool,
    complex64,
    complex128,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    uint8,
)
from paddleshim._core.namespace import reexport

reexport(globals())
