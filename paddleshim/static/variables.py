"""Variables that hold state, and the guards that say where operators are recorded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike
from paddleshim._core.dtype import VarType
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.parameter import persistent
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir import program as programs
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.recorder import static_for_now
from paddleshim._kernels.creation import full


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TensorBase)


class Variable(metaclass=_AnyTensor):
    """The type of static variables. As in Paddle, eager tensors count as instances too."""

    def __new__(
        cls,
        block: Any,
        type: VarType = VarType.DENSE_TENSOR,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: Any = None,
        lod_level: int | None = None,
        capacity: int | None = None,
        persistable: bool | None = None,
        error_clip: Any = None,
        stop_gradient: bool = False,
        is_data: bool = False,
        need_check_feed: bool = False,
        belong_to_optimizer: bool = False,
        **kwargs: Any,
    ) -> Any:
        flags = persistable, stop_gradient, is_data, need_check_feed
        variable = block.create_var(name, shape, dtype, type, lod_level, *flags, **kwargs)
        variable.belong_to_optimizer, variable.error_clip = belong_to_optimizer, error_clip
        return variable


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: DTypeLike,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Any:
    """A variable that the startup program fills with `value`. It keeps its value between runs."""
    if not hasattr(shape, "__len__") or not all(hasattr(size, "__index__") for size in shape):
        raise TypeError(f"shape must be a list of ints, but received {shape!r}")
    name = name or unique_name.unnamed()
    return persistent(name, shape, dtype, lambda x: x._overwrite(full(x.shape, value, dtype)))


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Record into these programs within the block."""
    mode = nullcontext() if release.guard_keeps_mode else static_for_now()
    with programs.program_guard(main_program, startup_program), mode:
        yield


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Label the operators recorded within the block, as `/outer/prefix/`. Repeats are numbered."""
    if not prefix:
        raise AssertionError("the prefix of a name_scope cannot be empty")
    program = default_main_program()
    outer = program.name_scope
    path = outer + prefix
    repeats = program.name_scopes[path]
    program.name_scopes[path] += 1
    program.name_scope = f"{path}_{repeats}/" if repeats else f"{path}/"
    try:
        yield
    finally:
        program.name_scope = outer


@contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """Name the pipeline stage of the operators recorded within: "gpu:N", or "gpu:all" for each.

    Outside a pipeline it is a hint, and they all run on the executor's place.
    """
    check_choice("device", (device or "").partition(":")[0], ("cpu", "gpu", ""))
    if (device or "").startswith("cpu:"):
        raise ValueError(f"only a GPU has an index, but the device is {device!r}")
    outer, programs.defaults.device = programs.defaults.device, device or ""
    try:
        yield
    finally:
        programs.defaults.device = outer


export(globals())
