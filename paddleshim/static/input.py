"""The inputs of programs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike
from paddleshim._core.dtype import as_paddle, as_torch, default_dtype
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.variable import Variable


def _sizes(shape: Sequence[int | None]) -> tuple[int, ...]:
    if not isinstance(shape, (list, tuple)):
        raise TypeError(f"shape must be a list or a tuple, but received {type(shape).__name__}")
    sizes = tuple(UNKNOWN if size is None else operator.index(size) for size in shape)
    if min(sizes, default=0) < UNKNOWN:
        raise ValueError(f"a size must be None, -1 or at least 0, but the shape is {list(shape)}")
    return sizes


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Variable:
    """Declare a feed of the default main program. None or -1 is a size that may vary."""
    if in_dynamic_mode():
        raise AssertionError("static.data() is for static mode; call paddle.enable_static() first")
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, but received {type(name).__name__}")
    spec = Spec(_sizes(shape), default_dtype() if dtype is None else as_torch(dtype))
    block = default_main_program().global_block()
    existing = block.vars.get(name)
    if existing is not None and existing.is_data and existing.versions[0].spec == spec:
        variable = existing
    else:
        variable = block.add_input(name, spec)
        variable.is_data = variable.stop_gradient = True
    variable.lod_level = lod_level or 0
    return variable


class InputSpec:
    """The shape, dtype and name of an input. None or -1 is a size that may vary."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        self.shape = _sizes(shape)
        self.dtype = as_paddle(as_torch("float32" if dtype is None else dtype))
        self.name = name
        self.stop_gradient = stop_gradient

    @classmethod
    def from_tensor(cls, tensor: TensorBase, name: str | None = None) -> InputSpec:
        """The spec of a tensor."""
        if not isinstance(tensor, TensorBase):
            raise ValueError(f"expected a Tensor, but received {type(tensor).__name__}")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> InputSpec:
        """The spec of an array."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: IntsLike) -> InputSpec:
        """Put a batch axis first."""
        sizes = batch_size if isinstance(batch_size, (list, tuple)) else [batch_size]
        if len(sizes) != 1:
            raise ValueError(f"expected one batch size, but received {batch_size!r}")
        self.shape = _sizes([*sizes, *self.shape])
        return self

    def unbatch(self) -> InputSpec:
        """Drop the first axis."""
        if not self.shape:
            raise ValueError("a 0-D spec has no batch axis")
        self.shape = self.shape[1:]
        return self

    @property
    def _spec(self) -> Spec:
        return Spec(tuple(self.shape), as_torch(self.dtype))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._spec, self.stop_gradient))

    def __repr__(self) -> str:
        return (
            f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name}, "
            f"stop_gradient={self.stop_gradient})"
        )


export(globals())
