"""A narrow slice of MindSpore on the same kernels: enough to port operator tests by their imports.

It has `Tensor`, `context`, `nn.Cell`, elementwise and activation operators, `GradOperation` and
`vmap`, and nothing else. The tensors that it returns have the method `asnumpy`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import tensor as _tensor
from paddleshim._core.dtype import DataType as _DataType
from paddleshim.mindspore import context, nn, ops
from paddleshim.mindspore._results import returned as _returned
from paddleshim.mindspore.context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context
from paddleshim.mindspore.ops.functional import vmap
from paddleshim.static.input import InputSpec as _InputSpec
from paddleshim.tensor.creation import to_tensor as _to_tensor

bool_, int32, int64 = _DataType.BOOL, _DataType.INT32, _DataType.INT64
float16, float32, float64 = _DataType.FLOAT16, _DataType.FLOAT32, _DataType.FLOAT64


class _IsTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _tensor.TensorBase)


class Tensor(metaclass=_IsTensor):
    """A tensor from data. With only `shape` and `dtype`, a placeholder for `Cell.set_inputs`."""

    def __new__(
        cls, input_data: Any = None, dtype: Any = None, shape: Sequence[int | None] | None = None
    ) -> Any:
        if (input_data is None) == (shape is None):
            raise ValueError("Tensor takes either input_data or shape")
        if shape is not None:
            return _InputSpec(shape, dtype)
        return _returned(_to_tensor(input_data, dtype))
