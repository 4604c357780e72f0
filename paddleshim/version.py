"""`paddle.version`: the release that paddleshim stands in for, and torch's GPU libraries.

As in Paddle, a library that is not there has the version `"False"`. paddleshim's own version is
in its package metadata.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import missing
from paddleshim._core.versions import release

__all__ = ["cuda", "cuda_archs", "cudnn", "hip", "nccl", "show", "xpu"]  # noqa: F822

_ABSENT = "False"

rc = "0"
is_tagged = istaged = True
#: Programs log this to say which build gave their results, so it is not one of Paddle's commits.
commit = "paddleshim"


class _CallableVersion(str):
    """`paddle.version.cuda` is used both as a function and as a string."""

    def __call__(self) -> str:
        return str(self)


def _gpu_torch() -> Any:
    """torch, if it has a GPU to use. Asking for the release alone does not import it."""
    import torch

    return torch if torch.cuda.is_available() else None


def _cuda() -> _CallableVersion:
    torch = _gpu_torch()
    return _CallableVersion((torch and torch.version.cuda) or _ABSENT)


def _hip() -> str | None:
    torch = _gpu_torch()
    return torch and torch.version.hip


def cudnn() -> str:
    """The version of cuDNN, such as `"9.10.2"`."""
    torch = _gpu_torch()
    number = torch and torch.version.cuda and torch.backends.cudnn.version()
    if not number:
        return _ABSENT
    major, rest = divmod(number, 10000 if number >= 90000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"


def nccl() -> str:
    """The version of NCCL as one number, such as `"22705"`, or `"0"` without it."""
    torch = _gpu_torch()
    if not (torch and torch.distributed.is_available() and torch.distributed.is_nccl_available()):
        return "0"
    major, minor, patch = torch.cuda.nccl.version()[:3]
    return f"{major}{minor:02}{patch:02}"


def cuda_archs() -> list[int]:
    """The CUDA compute capabilities that there are kernels for, such as `[80, 90]`."""
    torch = _gpu_torch()
    names = torch.cuda.get_arch_list() if torch else []
    return sorted({int(name[3:].rstrip("af")) for name in names if name.startswith("sm_")})


def mkl() -> str:
    """`"ON"` if MKL does the linear algebra on the CPU, otherwise `"OFF"`."""
    import torch

    return "ON" if torch.backends.mkl.is_available() else "OFF"


def cinn() -> str:
    """The version of Paddle's compiler, which paddleshim never has."""
    return _ABSENT


def xpu() -> str:
    """The version of the Kunlun XPU libraries, which paddleshim never has."""
    return _ABSENT


def show() -> None:
    """Print the release and the GPU libraries."""
    for name in ("full_version", "major", "minor", "patch"):
        print(f"{name}: {_COMPUTED[name]()}")
    print(f"rc: {rc}\ncuda: {_cuda()}\ncudnn: {cudnn()}\nhip: {_hip()}\nnccl: {nccl()}")
    print(f"cinn: {cinn()}\ncuda_archs: {cuda_archs()}")


#: Paddle's constants, worked out when read.
_COMPUTED: dict[str, Callable[[], Any]] = {
    "full_version": lambda: release.version,
    "major": lambda: release.version.split(".")[0],
    "minor": lambda: release.version.split(".")[1],
    "patch": lambda: release.version.split(".")[2],
    "cuda": _cuda,
    "cuda_version": lambda: str(_cuda()),
    "cudnn_version": cudnn,
    "nccl_version": nccl,
    "hip": _hip,
    "hip_version": _hip,
    "with_mkl": mkl,
}


def __getattr__(name: str) -> Any:
    if name not in _COMPUTED:
        raise missing(__name__, name)
    return _COMPUTED[name]()


def __dir__() -> list[str]:
    return sorted({*globals(), *_COMPUTED})
