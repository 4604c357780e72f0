"""`paddle.distributed.rpc`: calling functions in other processes, on `torch.distributed.rpc`.

A worker runs whatever it is sent, so use it only on a trusted network.
"""

from __future__ import annotations

import functools
import itertools
import json
import os
import socket
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import torch.distributed as dist
from torch.distributed import rpc as engine

from paddleshim._core.namespace import export
from paddleshim._job import meeting as _meeting
from paddleshim._job.environment import FIRST_PORT, ParallelEnv
from paddleshim._job.group import _store


class WorkerInfo(NamedTuple):
    """A worker. Its `ip` and `port` only name it: torch chooses where it listens."""

    name: str
    rank: int
    ip: str
    port: int

    def __repr__(self) -> str:
        return f"{{name: {self.name}, rank: {self.rank}, ip: {self.ip}, port: {self.port}}}"


class _Session(NamedTuple):
    store: dist.Store
    rank: int
    workers: list[WorkerInfo]


_session: _Session | None = None
#: Workers may start again, and must not read what they wrote in the store before.
_starts = itertools.count()


def _current() -> _Session:
    if _session is None:
        raise RuntimeError("RPC is not running: call init_rpc first")
    return _session


def _meet(url: str, **_: Any) -> Any:
    store, rank, workers = _current()
    yield store, rank, len(workers)


dist.register_rendezvous_handler("paddleshim", _meet)


@functools.cache
def _store_at(endpoint: str, serves: bool) -> dist.Store:
    host, port = _meeting.parse_address(endpoint)
    if _meeting.is_loopback(host):
        _meeting.stay_on_loopback()
    if serves:
        return _meeting.serve(host, port, _meeting.patience())
    return _meeting.connect(host, port, _meeting.patience())


def _address(rank: int) -> tuple[str, int]:
    if given := os.environ.get("PADDLE_WORKER_ENDPOINT") or ParallelEnv().current_endpoint:
        return _meeting.parse_address(given)
    is_local = os.environ.get("TP_SOCKET_IFNAME") in ("lo", "lo0")
    return _meeting.LOOPBACK if is_local else socket.gethostname(), FIRST_PORT + rank


def init_rpc(
    name: str,
    rank: int | None = None,
    world_size: int | None = None,
    master_endpoint: str | None = None,
) -> None:
    """Become the worker `name`, and wait for the others. The defaults come from the launcher.

    The worker of rank 0 listens at `master_endpoint`. If that is on loopback, so are all workers.
    """
    global _session
    if _session is not None:
        raise RuntimeError("RPC is running already: call shutdown first")
    env = ParallelEnv()
    rank = env.rank if rank is None else rank
    count = env.world_size if world_size is None else world_size
    if not 0 <= rank < count:
        raise ValueError(f"rank must be in [0, {count}), but received {rank}")
    endpoint = master_endpoint or os.environ.get("PADDLE_MASTER_ENDPOINT")
    shared = _store_at(endpoint, rank == 0) if endpoint else _store()
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = dist.PrefixStore(f"paddleshim/rpc/{attempt}/{next(_starts)}", shared)
    store.set(f"worker{rank}", json.dumps([name, rank, *_address(rank)]))
    workers = [WorkerInfo(*json.loads(store.get(f"worker{at}"))) for at in range(count)]
    if len(set(names := [worker.name for worker in workers])) < count:
        raise AssertionError(f"workers need different names, but they are {names}")
    options = engine.TensorPipeRpcBackendOptions(
        rpc_timeout=_meeting.patience().total_seconds(),
        init_method="paddleshim://",
        _transports=["uv"],  # Tensors travel as pickles, so plain TCP is all that is needed
        _channels=["basic"],
    )
    _session = _Session(store, rank, workers)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You are using a Backend")  # it is torch that does
            engine.init_rpc(f"worker{rank}", None, rank, count, options)  # it refuses some names
    except BaseException:
        _session = None
        raise


def rpc_async(
    to: str,
    fn: Callable[..., Any],
    args: tuple[Any, ...] | None = None,
    kwargs: dict[str, Any] | None = None,
    timeout: float = -1,
) -> Any:
    """Start `fn(*args, **kwargs)` in the worker named `to`. The result's `wait()` gives its value.

    That raises `RuntimeError` if `fn` fails, or after `timeout` seconds if they are positive.
    """
    rank = get_worker_info(to).rank
    return engine.rpc_async(rank, fn, tuple(args or ()), kwargs, max(timeout, 0))


def rpc_sync(
    to: str,
    fn: Callable[..., Any],
    args: tuple[Any, ...] | None = None,
    kwargs: dict[str, Any] | None = None,
    timeout: float = -1,
) -> Any:
    """`fn(*args, **kwargs)`, computed by the worker named `to`."""
    return rpc_async(to, fn, args, kwargs, timeout).wait()


def shutdown() -> None:
    """Serve calls until every worker has come here and all calls have ended, then stop."""
    global _session
    store, rank, workers = _current()
    try:
        engine.shutdown()
    finally:
        _session = None
    store.set(f"left{rank}", "")
    if rank == 0:  # it may be serving the store, which the others need until now
        store.wait([f"left{worker.rank}" for worker in workers])


def get_worker_info(name: str) -> WorkerInfo:
    """The worker with this name."""
    workers = {worker.name: worker for worker in _current().workers}
    if name not in workers:
        raise ValueError(f"no worker is named {name!r}; there are {list(workers)}")
    return workers[name]


def get_all_worker_infos() -> list[WorkerInfo]:
    """Every worker, by rank."""
    return list(_current().workers)


def get_current_worker_info() -> WorkerInfo:
    """This process's worker."""
    return _current().workers[_current().rank]


export(globals())
