"""`spawn`: a job of several processes on this machine."""

from __future__ import annotations

import os
import pickle
import queue
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
import torch.multiprocessing

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device, set_current_device
from paddleshim._job import meeting as _meeting
from paddleshim._job.environment import _endpoints, _variables
from paddleshim.framework.flags import set_flags

#: How many seconds the other processes have to end in, after one fails, before they are killed.
GRACE = 5.0

_OPTIONS = ("start_method", "gpus", "backend", "ips", "print_config")
#: Paddle has retired these, and ignores them with a warning.
_RETIRED = ("selected_devices", "started_port", "cluster_node_ips", "node_ip", "use_paddlecloud")


def _run(
    rank: int,
    func: Callable[..., Any],
    args: tuple[Any, ...],
    count: int,
    gpus: list[str],
    folder: Path,
) -> None:
    os.environ.update(_variables(rank, _endpoints(_meeting.LOOPBACK, count), rank, count))
    os.environ[_meeting.STORE_VARIABLE] = str(folder / "store")
    if gpus:
        set_flags({"FLAGS_selected_gpus": gpus[rank]})
    set_current_device(torch.device(f"cuda:{gpus[rank]}" if gpus else "cpu"))
    (folder / str(rank)).write_bytes(pickle.dumps(func(*args)))


class _Job:
    """The processes of a job. When it ends, `return_queues` hold what the function returned."""

    def __init__(self, context: Any, folder: tempfile.TemporaryDirectory[str]) -> None:
        self._context, self._folder = context, folder
        self.processes = context.processes
        self.return_queues = [queue.SimpleQueue[Any]() for _ in self.processes]

    def join(self, timeout: float | None = None) -> bool:
        """Wait for a process to end, and say whether all have. Raise its error if it fails."""
        if not self._context.join(timeout, GRACE):
            return False
        for rank, results in enumerate(self.return_queues):
            if (path := Path(self._folder.name, str(rank))).exists():
                results.put(pickle.loads(path.read_bytes()))
        self._folder.cleanup()
        return True


def _check_options(options: dict[str, Any]) -> None:
    for name in options:
        if name in _RETIRED:
            errors.warn(f"spawn's option {name} is retired, and has no effect", DeprecationWarning)
        else:
            errors.check_choice("an option of spawn", name, _OPTIONS)
    errors.check_choice("backend", options.get("backend", "auto"), ("auto", "gloo", "nccl"))
    if "," in (options.get("ips") or ""):
        raise NotImplementedError("spawn runs on one machine; use paddle.distributed.launch")


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> Any:
    """Call `func(*args)` in `nprocs` new processes, by default one for each GPU.

    If one fails, the others are stopped and its traceback is raised. With `join=False`, call
    `join()` on the result until that returns True. The options are `start_method`, `gpus` and
    `backend`.
    """
    _check_options(options)
    gpus, backend = options.get("gpus"), options.get("backend", "auto")
    ids: list[str] = []
    if backend == "nccl" or gpus or (backend == "auto" and current_device().type == "cuda"):
        ids = gpus.split(",") if gpus else [str(i) for i in range(torch.cuda.device_count())]
        if max(nprocs, 1) > len(ids):
            raise RuntimeError(f"there are {len(ids)} GPU(s), too few for nprocs={nprocs}")
    nprocs = (len(ids) or 1) if nprocs == -1 else nprocs
    if nprocs < 1:
        raise ValueError(f"nprocs must be positive or -1, but received {nprocs}")
    folder = tempfile.TemporaryDirectory(prefix="paddleshim-")
    arguments = func, tuple(args), nprocs, ids, Path(folder.name)
    method = options.get("start_method") or "spawn"
    context = torch.multiprocessing.start_processes(_run, arguments, nprocs, False, daemon, method)
    job = _Job(context, folder)
    while join and not job.join():
        pass
    return job


export(globals())
