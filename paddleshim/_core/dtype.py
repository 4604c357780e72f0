"""Paddle's two dtype enumerations, and conversions to and from torch's and numpy's."""

from __future__ import annotations

import enum
from types import DynamicClassAttribute
from typing import Any

import numpy as np
import torch

from paddleshim._core.versions import release


class _Enumeration(enum.Enum):
    """Members keep their own numbers, but those that mean one dtype compare and hash equal."""

    def __init__(self, _: int) -> None:
        self._meaning = self._name_.lower().replace("fp", "float").replace("bf16", "bfloat16")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _Enumeration):
            return self._meaning == other._meaning
        return type(other) is int and not release.pir_dtype_numbers and other == int(self)

    def __hash__(self) -> int:
        return hash(self._meaning)

    def __int__(self) -> int:
        return int(self.value)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """By name, because a number's meaning depends on the release."""
        return getattr, (type(self), self._name_)

    def __str__(self) -> str:
        if self._meaning not in _BY_NAME:
            return super().__str__()
        older = None if release.names_dtypes else _VAR_TYPES.get(_BY_NAME[self._meaning])
        return f"paddle.{self._meaning}" if older is None else f"VarType.{older.name}"


class VarType(_Enumeration):
    """`VarDesc.VarType`: element types and kinds of variable, numbered as in ProgramDesc."""

    BOOL = 0
    INT16 = 1
    INT32 = 2
    INT64 = 3
    FP16 = 4
    FP32 = 5
    FP64 = 6
    DENSE_TENSOR = LOD_TENSOR = 7
    SELECTED_ROWS = 8
    FEED_MINIBATCH = 9
    FETCH_LIST = 10
    STEP_SCOPES = 11
    LOD_RANK_TABLE = 12
    DENSE_TENSOR_ARRAY = LOD_TENSOR_ARRAY = 13
    READER = 15
    RAW = 17
    UINT8 = 20
    INT8 = 21
    BF16 = 22
    COMPLEX64 = 23
    COMPLEX128 = 24
    FP8_E4M3FN = 32
    FP8_E5M2 = 33
    UINT32 = 37
    UINT64 = 38


class _AsInRelease(enum.EnumMeta):
    """Before Paddle 3, `paddle.dtype` was `VarType`, with other numbers and names."""

    def __call__(cls, value: Any) -> Any:  # type: ignore[override]
        if isinstance(value, _Enumeration) or release.pir_dtype_numbers:
            return super().__call__(value)
        return _as_data_type(VarType(value))

    def __getattr__(cls, name: str) -> Any:
        members = vars(cls).get("_member_map_", {})
        if name in members:
            return members[name]
        if name.isupper() and not release.pir_dtype_numbers and name in VarType.__members__:
            return _as_data_type(VarType[name])
        raise AttributeError(name)


def _as_data_type(kind: VarType) -> DataType | VarType:
    """The same dtype as a `DataType`. A kind of variable stays as it is."""
    return _DATA_TYPES[_BY_NAME[kind._meaning]] if kind._meaning in _BY_NAME else kind


class DataType(_Enumeration, metaclass=_AsInRelease):
    """`paddle.dtype`: the element type of a tensor."""

    UNDEFINED = 0
    BOOL = 1
    UINT8 = 2
    INT8 = 3
    UINT16 = 4
    INT16 = 5
    UINT32 = 6
    INT32 = 7
    UINT64 = 8
    INT64 = 9
    FLOAT32 = 10
    FLOAT64 = 11
    COMPLEX64 = 12
    COMPLEX128 = 13
    PSTRING = 14
    FLOAT16 = 15
    BFLOAT16 = 16
    FLOAT8_E4M3FN = 17
    FLOAT8_E5M2 = 18

    @classmethod
    def _missing_(cls, value: object) -> DataType | None:
        """Before Paddle 3, `paddle.dtype` was `VarType`."""
        return as_paddle(as_torch(value)) if isinstance(value, VarType) else None

    def _in_release(self) -> _Enumeration:
        """Before Paddle 3, `paddle.float32` and its kin were members of `VarType`."""
        older = () if release.pir_dtype_numbers else (twin for twin in VarType if twin == self)
        return next(iter(older), self)

    @DynamicClassAttribute
    def name(self) -> str:
        """Such as "FLOAT32", or "FP32" before Paddle 3."""
        return self._in_release()._name_

    @DynamicClassAttribute
    def value(self) -> int:
        """Its number in the selected release."""
        return int(self._in_release()._value_)


_BY_NAME: dict[str, torch.dtype] = {
    member._meaning: getattr(torch, member._meaning)
    for member in DataType
    if member not in (DataType.UNDEFINED, DataType.PSTRING)
}
_NAMES = {dtype: name for name, dtype in _BY_NAME.items()}
_DATA_TYPES = {dtype: DataType[name.upper()] for dtype, name in _NAMES.items()}
_VAR_TYPES = {
    _BY_NAME[member._meaning]: member for member in VarType if member._meaning in _BY_NAME
}
_SPELLINGS: dict[Any, torch.dtype] = {
    **_BY_NAME,
    **{dtype: dtype for dtype in _NAMES},
    **{member: dtype for dtype, member in _DATA_TYPES.items()},
    "uint16": torch.bfloat16,  # numpy has no bfloat16, so Paddle carries its bits as uint16
}

_default = torch.float32


def as_torch(dtype: Any) -> torch.dtype:
    """The torch dtype for any of Paddle's spellings: enumeration, string, numpy or Python type."""
    try:
        return _SPELLINGS[dtype]
    except (KeyError, TypeError):
        name = np.dtype(dtype).name if isinstance(dtype, (str, type, np.dtype)) else None
    if name not in _SPELLINGS:
        raise TypeError(f"dtype must be one of {', '.join(_BY_NAME)}, but received {dtype!r}")
    return _SPELLINGS[name]


def as_paddle(dtype: torch.dtype) -> DataType:
    """The `paddle.dtype` for a torch dtype."""
    return _DATA_TYPES[dtype]


def as_var_type(dtype: Any) -> VarType:
    """The `VarDesc.VarType` for any spelling of a dtype."""
    return _VAR_TYPES[as_torch(dtype)]


def dtype_name(dtype: Any) -> str:
    """The plain name, such as "float32", for any spelling of a dtype."""
    return _NAMES[as_torch(dtype)]


def differentiable(dtype: torch.dtype) -> bool:
    """Whether tensors of this dtype can have gradients."""
    return dtype.is_floating_point or dtype.is_complex


def default_dtype() -> torch.dtype:
    """The default float dtype, as torch spells it."""
    return _default


def get_default_dtype() -> str:
    """The name of the dtype that new float tensors and parameters get."""
    return _NAMES[_default]


def set_default_dtype(d: Any) -> None:
    """Choose the dtype that new float tensors and parameters get."""
    global _default
    dtype = as_torch(d)
    if dtype not in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        raise TypeError(f"the default dtype must be a float type, but received {_NAMES[dtype]}")
    _default = dtype
