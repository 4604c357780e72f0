"""What the C++ runtime asks of Python. It calls these functions by name.

A place is the number of a GPU, or one of `_CPU` and `_PINNED`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import torch

from paddleshim._core.arguments import leaves, unwrap_tree, wrap_tree
from paddleshim._core.mode import mode
from paddleshim._ops.by_name import operator
from paddleshim._unsupported import require

_CPU, _PINNED = -1, -2
_HOST = torch.device("cpu")

TorchTensor = torch.Tensor
current_gpu = torch.cuda.current_device


def locate(tensor: torch.Tensor) -> int:
    """The place of a tensor, if a kernel can read it."""
    require(
        type(tensor) in (torch.Tensor, torch.nn.Parameter),
        f"running a C++ operator on a {type(tensor).__name__}",
        "torch cannot trace, compile or export its kernel",
    )
    if not (tensor.is_cpu or tensor.is_cuda):
        raise ValueError(f"a C++ operator cannot take a tensor on the device {tensor.device}")
    return tensor.get_device()


def select_gpu(number: int) -> int:
    """Make a GPU the current one, and return the one that was."""
    before = torch.cuda.current_device()
    if number != before:
        torch.cuda.set_device(number)
    return before


def stream(gpu: int) -> int:
    """The address of the current stream."""
    return torch.cuda.current_stream(gpu).cuda_stream


def empty(shape: Sequence[int], dtype: torch.dtype, place: int) -> torch.Tensor:
    """A new tensor."""
    if place == _CPU:
        return torch.empty(size=shape, dtype=dtype, device=_HOST)
    if not torch.cuda.is_available():
        raise ValueError(
            "(InvalidArgument) the kernel asks for a GPU's memory, and there is no GPU"
        )
    if place == _PINNED:
        return torch.empty(shape, dtype=dtype, device=_HOST, pin_memory=True)
    return torch.empty(shape, dtype=dtype, device=torch.device("cuda", place))


def copy(tensor: torch.Tensor) -> torch.Tensor:
    """A contiguous copy."""
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def fill(tensor: torch.Tensor, value: float) -> None:
    """Set every element. A value that the dtype cannot hold is converted as by `static_cast`."""
    exact = torch.int64 if isinstance(value, int) else torch.float64
    tensor.fill_(torch.tensor(value, dtype=exact, device=_HOST).to(tensor.dtype))


def overwrite(target: torch.Tensor, source: torch.Tensor) -> None:
    """Copy the elements of a tensor of the same shape."""
    target.data.copy_(source.detach())


def resized(tensor: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    """The first elements of a contiguous tensor, in another shape."""
    return tensor.view(-1)[: torch.Size(shape).numel()].view(shape).detach()


def rows(tensor: torch.Tensor, begin: int, end: int) -> torch.Tensor:
    """A view of some rows."""
    return tensor[begin:end]


def is_view(tensor: torch.Tensor) -> bool:
    """Whether a result may share another tensor's memory. Inference mode does not keep track."""
    return tensor._base is not None or tensor.is_inference()


def call(name: str, arguments: list[Any]) -> list[torch.Tensor]:
    """Run one of Paddle's operators at once, whatever mode the caller of the kernel is in."""
    given = wrap_tree([list(item) if isinstance(item, tuple) else item for item in arguments])
    plain = mode.using(recorder=None, autocast=None, observer=None, retain_grads=False)
    with plain, torch.no_grad():
        return list(leaves(unwrap_tree(operator(name)(*given)), torch.Tensor))


def refuse_attribute(name: str, declaration: str, value: object) -> NoReturn:
    """Raise the error for an attribute that does not convert to its C++ type."""
    raise TypeError(f"{name}(): the attribute `{declaration}` cannot be {value!r}")
