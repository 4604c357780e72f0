"""The functions that Paddle's operator tests import beside `OpTest`."""

from __future__ import annotations

import unittest
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import torch

from paddleshim import static
from paddleshim._core.dtype import as_torch
from paddleshim._core.namespace import export
from paddleshim._core.place import CPUPlace, CUDAPlace, Place, current_device
from paddleshim._ir.recorder import disable_static, enable_static, in_dynamic_mode
from paddleshim.device.selection import is_compiled_with_cuda

_Test = TypeVar("_Test")


def convert_float_to_uint16(float_list: npt.ArrayLike, data_format: str = "NCHW") -> np.ndarray:
    """The bits of bfloat16, rounded towards zero. `data_format` is a hint."""
    return np.asarray(np.asarray(float_list, np.float32).view(np.uint32) >> 16).astype(np.uint16)


def copy_bits_from_float_to_uint16(f: float) -> int:
    """The bits of one number as bfloat16."""
    return int(convert_float_to_uint16(f))


def convert_uint16_to_float(in_list: npt.ArrayLike) -> np.ndarray:
    """The float32 values of the bits of bfloat16."""
    return np.asarray(np.asarray(in_list).astype(np.uint32) << 16).view(np.float32)


def randomize_probability(batch_size: int, class_num: int, dtype: str = "float32") -> np.ndarray:
    """Random rows that each add up to 1, with no element near 0."""
    weights = np.random.uniform(0.1, 1.0, (batch_size, class_num)).astype(dtype)
    return weights / weights.sum(axis=1, keepdims=True)


def get_places() -> list[Place]:
    """The CPU, and the first GPU if there is one."""
    return [CPUPlace(), *([CUDAPlace(0)] if is_compiled_with_cuda() else [])]


def get_devices() -> list[str]:
    """The names of `get_places`."""
    return ["cpu", "gpu"][: len(get_places())]


def get_device_place(device_id: int = 0) -> Place:
    """A GPU if there is one, or else the CPU."""
    return CUDAPlace(device_id) if is_compiled_with_cuda() else CPUPlace()


def get_device(with_device_id: bool = False) -> str:
    """The name of `get_device_place`."""
    return ("gpu:0" if with_device_id else "gpu") if is_compiled_with_cuda() else "cpu"


def is_custom_device() -> bool:
    """Torch drives none of Paddle's plug-in devices."""
    return False


def get_cuda_version() -> int:
    """CUDA's version, as in 12040 for 12.4, or -1 without a GPU."""
    if not (is_compiled_with_cuda() and torch.version.cuda):
        return -1
    major, minor = map(int, torch.version.cuda.split(".")[:2])
    return 1000 * major + 10 * minor


@contextmanager
def paddle_static_guard() -> Iterator[None]:
    """Static mode within the block, and eager mode after it."""
    enable_static()
    try:
        yield
    finally:
        disable_static()


@contextmanager
def static_guard() -> Iterator[None]:
    """Static mode within the block, and the mode of before after it."""
    was_eager = in_dynamic_mode()
    enable_static()
    try:
        yield
    finally:
        if was_eager:
            disable_static()


def skip_check_grad_ci(reason: str | None = None) -> Callable[[_Test], _Test]:
    """Excuse a test from a rule of Paddle's repository. No such rule holds here."""
    if not isinstance(reason, str):
        raise AssertionError("a reason is required")
    return lambda test: test


skip_check_inplace_ci = skip_check_grad_ci


def check_out_dtype(
    api_fn: Callable[..., Any],
    in_specs: Sequence[Sequence[Any]],
    expect_dtypes: Sequence[str],
    target_index: int = 0,
    **configs: Any,
) -> None:
    """Check that a function's recorded result has each dtype that one of its inputs is given.

    An input is `(shape, dtype)`, or `(shape,)` for float32 and for the one at `target_index`.
    """
    for dtype in expect_dtypes:
        with static_guard(), static.program_guard(static.Program(), static.Program()):
            inputs = [
                static.data(
                    f"data_{at}", shape, *given or [dtype if at == target_index else "float32"]
                )
                for at, (shape, *given) in enumerate(in_specs)
            ]
            result = api_fn(*inputs, **configs)
        if as_torch(result.dtype) != as_torch(dtype):
            raise ValueError(f"{api_fn.__name__} gives {result.dtype}, not {dtype}")


class OpTestTool:
    """Decorators that skip tests."""

    skip_if = staticmethod(unittest.skipIf)

    @staticmethod
    def skip_if_not_cpu() -> Callable[[Any], Any]:
        """Skip unless new tensors are made on the CPU."""
        return unittest.skipIf(current_device().type != "cpu", "it is a test of the CPU")

    @staticmethod
    def skip_if_not_cpu_bf16() -> Callable[[Any], Any]:
        """Skip a test of oneDNN's kernels for bfloat16."""
        return unittest.skip("it is a test of oneDNN's kernels")


export(globals())
