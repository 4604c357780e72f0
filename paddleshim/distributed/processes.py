"""`spawn`: a job of several processes on this machine."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
import torch.multiprocessing

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device, set_current_device
from paddleshim.distributed.group import RENDEZVOUS_VARIABLE
from paddleshim.framework.flags import set_flags


def _run(
    rank: int,
    func: Callable[..., Any],
    args: tuple[Any, ...],
    gpus: list[str],
    environment: dict[str, str],
) -> None:
    os.environ.update(environment, PADDLE_TRAINER_ID=str(rank))
    if sys.platform == "linux":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    if gpus:
        set_flags({"FLAGS_selected_gpus": gpus[rank]})
    else:
        set_current_device(torch.device("cpu"))
    func(*args)


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    *,
    start_method: str | None = None,
    gpus: str | None = None,
    backend: str = "auto",
) -> Any:
    """Call `func(*args)` in `nprocs` new processes, by default one for each GPU.

    If one fails, the others are stopped and its traceback is raised. With `join=False`, call
    `join()` on the result until that returns True.
    """
    errors.check_choice("backend", backend, ("auto", "gloo", "nccl"))
    ids: list[str] = []
    if backend == "nccl" or gpus or (backend == "auto" and current_device().type == "cuda"):
        ids = gpus.split(",") if gpus else [str(i) for i in range(torch.cuda.device_count())]
        if max(nprocs, 1) > len(ids):
            raise RuntimeError(f"there are {len(ids)} GPU(s), too few for nprocs={nprocs}")
    nprocs = (len(ids) or 1) if nprocs == -1 else nprocs
    if nprocs < 1:
        raise ValueError(f"nprocs must be positive or -1, but received {nprocs}")
    folder = tempfile.TemporaryDirectory(prefix="paddleshim-")
    environment = {
        "PADDLE_TRAINERS_NUM": str(nprocs),
        RENDEZVOUS_VARIABLE: Path(folder.name, "store").as_uri(),
    }
    context = torch.multiprocessing.start_processes(
        _run, (func, tuple(args), ids, environment), nprocs, False, daemon, start_method or "spawn"
    )
    context.rendezvous = folder  # it is removed along with the context
    while join and not context.join():
        pass
    if join:
        folder.cleanup()
    return context


export(globals())
