"""`paddle.base.framework`: programs, modes and dtypes, under Paddle's internal names."""

# ruff: noqa: F401  (it gathers names)

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from paddleshim._core import unique_name
from paddleshim._core.dtype import DataType, VarType, as_paddle, as_torch, as_var_type
from paddleshim._core.mode import mode
from paddleshim._core.namespace import reexport
from paddleshim._core.parameter import EagerParamBase, ParameterBase
from paddleshim._core.place import Place, as_device, as_place, current_device, set_current_device
from paddleshim._core.versions import release
from paddleshim._ir.block import Block
from paddleshim._ir.program import (
    Program,
    default_main_program,
    default_startup_program,
    defaults,
    program_guard,
)
from paddleshim._ir.recorder import (
    disable_static,
    enable_static,
    in_declarative_mode,
    in_dynamic_mode,
)
from paddleshim._ops.views import Operation as Operator
from paddleshim.base.core import AmpLevel
from paddleshim.base.op import OpProtoHolder, canonicalize_attrs
from paddleshim.base.scalar import extract_plain_list, wrap_as_scalar, wrap_as_scalars
from paddleshim.device.selection import (
    is_compiled_with_cuda,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from paddleshim.framework.flags import get_flags, set_flags
from paddleshim.nn.layer.layers import Layer as _Layer
from paddleshim.pir.core import datatype_to_vartype as paddle_type_to_proto_type
from paddleshim.static.places import cpu_places, cuda_places
from paddleshim.static.variables import Variable, device_guard, name_scope

#: As in Paddle, eager parameters count as instances too.
Parameter = ParameterBase
GRAD_VAR_SUFFIX = "@GRAD"
in_dygraph_mode = _non_static_mode = in_dynamic_mode


def use_pir_api() -> bool:
    """Whether new programs show as PIR."""
    return release.pir if defaults.legacy is None else not defaults.legacy


def in_pir_mode() -> bool:
    """Whether operators are being recorded, into programs that show as PIR."""
    return use_pir_api() and not in_dynamic_mode()


def in_dynamic_or_pir_mode() -> bool:
    """Whether this is anything but the legacy static mode."""
    return in_dynamic_mode() or use_pir_api()


in_to_static_mode = in_declarative_mode
#: Paddle's `to_static` refuses writes through views unless these are in force. Ours has no check.
_no_check_dy2st_diff = _stride_in_no_check_dy2st_diff = nullcontext


def _only(eager: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if in_dynamic_mode() != eager:
                switch = "disable_static" if eager else "enable_static"
                raise AssertionError(f"{function.__name__}() needs paddle.{switch}() first")
            return function(*args, **kwargs)

        return checked

    return decorate


dygraph_only = non_static_only = _only(eager=True)
static_only = dygraph_not_support = _only(eager=False)


class _Tracer:
    """The part of eager mode's state that libraries reach for."""

    __slots__ = ()

    @property
    def _amp_level(self) -> AmpLevel:
        return AmpLevel[getattr(mode.autocast, "level", "O0")]

    def _generate_unique_name(self, key: str = "dygraph_tmp") -> str:
        return unique_name.temporary(key)

    @property
    def _train_mode(self) -> bool:
        return mode.training

    @_train_mode.setter
    def _train_mode(self, training: bool) -> None:
        mode.training = training

    @property
    def _has_grad(self) -> bool:
        return torch.is_grad_enabled()

    @_has_grad.setter
    def _has_grad(self, enabled: bool) -> None:
        torch.set_grad_enabled(enabled)


def _dygraph_tracer() -> _Tracer | None:
    return _Tracer() if in_dynamic_mode() else None


@contextmanager
def _dygraph_guard(tracer: Any) -> Iterator[None]:
    """Static mode within the block if `tracer` is None, otherwise eager mode."""
    with mode.using(recorder=None):
        if tracer is None:
            enable_static()
        yield


@contextmanager
def _dygraph_place_guard(place: Any) -> Iterator[None]:
    with mode.using(device=as_device(place)):
        yield


def _current_expected_place() -> Place:
    return as_place(current_device())


def _set_expected_place(place: Any) -> None:
    set_current_device(as_device(place))


_current_expected_place_ = _current_expected_place


def switch_main_program(program: Program) -> Program:
    """Record into `program` from now on. Returns the one that was in use."""
    previous, defaults.main = defaults.main, program
    return previous


def switch_startup_program(program: Program) -> Program:
    """Record initializers into `program` from now on. Returns the one that was in use."""
    previous, defaults.startup = defaults.startup, program
    return previous


def _get_var(name: str, program: Program | None = None) -> Any:
    return (program or defaults.main).global_block().var(name)


def grad_var_name(var_name: str) -> str:
    """The name under which a variable's gradient is fetched."""
    return var_name + GRAD_VAR_SUFFIX


def convert_np_dtype_to_proto_type(np_dtype: Any) -> VarType:
    """The `VarType` for any spelling of a dtype."""
    return as_var_type(np_dtype)


def convert_np_dtype_to_dtype_(np_dtype: Any) -> DataType | VarType:
    """The current view's enumeration member for any spelling of a dtype."""
    return as_paddle(as_torch(np_dtype)) if use_pir_api() else as_var_type(np_dtype)


reexport(globals())
