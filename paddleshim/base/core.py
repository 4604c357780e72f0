"""`paddle.base.core`, also known as `libpaddle`: the names of Paddle's C++ extension."""

# ruff: noqa: F401  (it gathers names)

from __future__ import annotations

import enum
from types import SimpleNamespace
from typing import Any

import torch

from paddleshim import pir
from paddleshim._core.aliases import DTypeLike, PlaceLike
from paddleshim._core.dtype import DataType, VarType, as_torch
from paddleshim._core.errors import EOFException, check_choice
from paddleshim._core.namespace import reexport
from paddleshim._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, Place, XPUPlace, as_device
from paddleshim._core.tensor import Tensor as _Tensor
from paddleshim._core.tensor import wrap
from paddleshim._cpp.operators import run_custom_op as _run_custom_op
from paddleshim._formats.properties import Property
from paddleshim._ir.node import Role
from paddleshim._ir.scope import DenseTensor, DenseTensorArray, Scope
from paddleshim._kernels.generators import get_random_seed_generator, set_random_seed_generator
from paddleshim._lazy import defer as _defer
from paddleshim._unsupported import Unsupported
from paddleshim.base.buckets import eager_assign_group_by_size
from paddleshim.base.nvtx import *  # noqa: F403
from paddleshim.base.op import (
    Operator,
    _clear_prim_vjp_skip_default_ops,
    _get_all_register_op_kernels,
    get_all_op_protos,
)
from paddleshim.base.prim_flags import (
    _is_all_prim_enabled,
    _is_bwd_prim_enabled,
    _is_fwd_prim_enabled,
    _set_prim_all_enabled,
    _set_prim_backward_enabled,
    _set_prim_forward_enabled,
    set_prim_eager_enabled,
)
from paddleshim.base.scalar import Scalar
from paddleshim.base.tuning import *  # noqa: F403
from paddleshim.device.selection import (
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from paddleshim.device.selection import is_compiled_with_distribute as is_compiled_with_dist
from paddleshim.framework.flags import Flags as _Flags
from paddleshim.tensor.generator import Generator

LoDTensor = Tensor = DenseTensor
LoDTensorArray = DenseTensorArray
AmpLevel = enum.Enum("AmpLevel", ["O0", "O1", "O2", "O3", "OD"], start=0)
VarBase = _Tensor
_Scope = Scope
eager = SimpleNamespace(
    Tensor=_Tensor,
    #: Packages ask this whether a fused operator was compiled in. None was.
    ops=SimpleNamespace(legacy=SimpleNamespace()),
    _run_custom_op=_run_custom_op,
)
VarDesc = SimpleNamespace(VarType=VarType)
op_proto_and_checker_maker = SimpleNamespace(
    OpRole=SimpleNamespace(**{role.name.title(): role for role in Role}),
    kOpRoleAttrName=lambda: "op_role",
    kOpRoleVarAttrName=lambda: "op_role_var",
    kOpNameScopeAttrName=lambda: "op_namescope",
    kOpDeviceAttrName=lambda: "op_device",
)
# Like the XPU, these devices are not ones that torch drives.
is_compiled_with_npu = is_compiled_with_mlu = is_compiled_with_xpu


def grad_var_suffix() -> str:
    """What follows a variable's name in that of its gradient."""
    return "@GRAD"


def frombuffer(buffer: Any, dtype: DTypeLike, count: int = -1, offset: int = 0) -> _Tensor:
    """A vector on the CPU that shares a buffer's memory, unless the buffer is read-only."""
    view = memoryview(buffer)
    writable = bytearray(view) if view.readonly else view
    return wrap(torch.frombuffer(writable, dtype=as_torch(dtype), count=count, offset=offset))


def from_dlpack(capsule: object) -> DenseTensor:
    """A tensor of the kind that a scope holds, in the memory of a DLPack capsule."""
    return DenseTensor(torch.utils.dlpack.from_dlpack(capsule))


def _has_grad() -> bool:
    return torch.is_grad_enabled()


def get_cuda_device_count() -> int:
    """The number of GPUs."""
    return torch.cuda.device_count()


def get_xpu_device_count() -> int:
    """Torch drives no XPU."""
    return 0


def get_custom_device_count(device_type: str) -> int:
    """Torch drives none of Paddle's plug-in devices."""
    return 0


def _memory_statistic(kind: str, device_id: int, moment: str) -> int:
    check_choice("the statistic", kind, ("Allocated", "Reserved"))
    statistics = torch.cuda.memory_stats(device_id) if torch.cuda.is_available() else {}
    return statistics.get(f"{kind.lower()}_bytes.all.{moment}", 0)


def device_memory_stat_current_value(stat_type: str, device_id: int) -> int:
    """The bytes of a GPU that are "Allocated" or "Reserved"."""
    return _memory_statistic(stat_type, device_id, "current")


def device_memory_stat_peak_value(stat_type: str, device_id: int) -> int:
    """The most that they have been."""
    return _memory_statistic(stat_type, device_id, "peak")


def is_float16_supported(place: PlaceLike) -> bool:
    """Whether `place` has hardware for float16."""
    return as_device(place).type == "cuda"


def is_bfloat16_supported(place: PlaceLike) -> bool:
    """Whether `place` has hardware for bfloat16."""
    device = as_device(place)
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def supports_bfloat16() -> bool:
    """Whether the CPU has the instructions that Paddle wants for bfloat16."""
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def default_cpu_generator() -> Generator:
    """The CPU's global generator."""
    return Generator("cpu")


def default_cuda_generator(device_id: int) -> Generator:
    """The global generator of a GPU."""
    return Generator(f"gpu:{device_id}")


reexport(globals())
_PREDICTOR = """AnalysisConfig AnalysisPredictor NativeConfig PaddleBuf PaddleDType PaddlePredictor
PaddleTensor create_paddle_predictor""".split()  # noqa: SIM905
_defer(globals(), dict.fromkeys(_PREDICTOR, "inference.analysis"))
globals = _Flags  # Paddle's name for it, so it comes after the last use of the builtin
