"""Finding the CUDA toolkit, and the GPUs to compile for."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

import torch


class Toolkit(NamedTuple):
    """nvcc, and the directories that it says are its own."""

    nvcc: str
    home: str
    include_flags: list[str]
    library_paths: list[str]


def find_toolkit() -> Toolkit | None:
    """The toolkit, if torch was built for CUDA and there is one.

    Where nvcc is tells little, since it may be a wrapper, and each way to install it has a layout
    of its own.
    """
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    search = (
        f"{home}/bin" if home else os.pathsep.join([*os.get_exec_path(), "/usr/local/cuda/bin"])
    )
    if torch.version.cuda is None or (nvcc := shutil.which("nvcc", path=search)) is None:
        return None
    command = [nvcc, "--dryrun", "-x", "cu", "-E", os.devnull]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    settings = dict(re.findall(r"^#\$ (\w+)=(.*)", said, re.MULTILINE))
    home = os.path.normpath(settings.get("TOP") or os.path.join(nvcc, os.pardir, os.pardir))
    includes = shlex.split(f"{settings.get('INCLUDES', '')} {settings.get('SYSTEM_INCLUDES', '')}")
    libraries = [flag.removeprefix("-L") for flag in shlex.split(settings.get("LIBRARIES", ""))]
    # At run time, a stub would hide the driver's library.
    libraries = [path for path in libraries if not path.endswith("stubs")]
    return Toolkit(nvcc, home, includes, [*libraries, os.path.join(home, "lib")])


def architecture_flags(flags: Sequence[str]) -> list[str]:
    """The flags for the GPUs in PADDLE_CUDA_ARCH_LIST, or else for this machine's."""
    if any(re.match("--?(arch|gencode|gpu-architecture|generate-code)", flag) for flag in flags):
        return []
    listed = re.findall(r"(\d+)\.(\d\w?)(\+PTX)?", os.environ.get("PADDLE_CUDA_ARCH_LIST", ""))
    present = {torch.cuda.get_device_capability(gpu) for gpu in range(torch.cuda.device_count())}
    return [
        f"-gencode=arch=compute_{major}{minor},code={code}_{major}{minor}"
        for major, minor, portable in listed or [(*gpu, True) for gpu in sorted(present)]
        for code in (["sm", "compute"] if portable else ["sm"])
    ]
