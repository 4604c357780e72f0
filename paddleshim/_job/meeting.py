"""Where the processes of a job find each other: a key-value store of torch's.

Left alone, torch listens on every interface. These settings keep a job to the one that it needs.
"""

from __future__ import annotations

import datetime
import ipaddress
import os
import socket
import sys

import torch.distributed as dist

from paddleshim._job.environment import ParallelEnv

LOOPBACK = "127.0.0.1"
#: A file through which the processes meet. `spawn` sets it.
STORE_VARIABLE = "PADDLESHIM_STORE_FILE"
#: How many seconds a process waits for the others before it gives up.
TIMEOUT_VARIABLE = "PADDLESHIM_COLLECTIVE_TIMEOUT"
DEFAULT_TIMEOUT = datetime.timedelta(seconds=1800)


def patience() -> datetime.timedelta:
    """How long an operation waits for the other processes."""
    seconds = os.environ.get(TIMEOUT_VARIABLE)
    return datetime.timedelta(seconds=float(seconds)) if seconds else DEFAULT_TIMEOUT


def parse_address(address: str) -> tuple[str, int]:
    """The parts of `host:port`."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdigit():
        raise ValueError(f"expected an address of the form host:port, but received {address!r}")
    return host, int(port)


def is_loopback(host: str) -> bool:
    """Whether this name or address always means the machine that uses it."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _has_libuv() -> bool:
    return sys.platform != "win32"  # torch's builds for Windows lack it


def serve(host: str, port: int, timeout: datetime.timedelta) -> dist.TCPStore:
    """A store that listens at this address, or on a free port if that is 0.

    Any store that torch later opens on the port in this process shares its socket.
    """
    # Debian gives a machine's own name a loopback address, which other machines cannot reach.
    misleading = not is_loopback(host) and is_loopback(socket.gethostbyname(host))
    listener = socket.create_server(("" if misleading else host, port))
    return dist.TCPStore(
        host,
        listener.getsockname()[1],
        is_master=True,
        timeout=timeout,
        multi_tenant=True,
        master_listen_fd=listener.detach(),
        use_libuv=_has_libuv(),
    )


def connect(host: str, port: int, timeout: datetime.timedelta) -> dist.TCPStore:
    """The store that another process serves at this address."""
    return dist.TCPStore(host, port, timeout=timeout, use_libuv=_has_libuv())


def _master(env: ParallelEnv) -> tuple[str, int]:
    if "MASTER_ADDR" in os.environ and "MASTER_PORT" in os.environ:
        return os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    if address := os.environ.get("PADDLE_MASTER") or env.trainer_endpoints[0]:
        return parse_address(address)
    raise ValueError(
        f"this is one of {env.world_size} processes, but none of PADDLE_MASTER, "
        "PADDLE_TRAINER_ENDPOINTS and MASTER_ADDR with MASTER_PORT says where they meet"
    )


def stay_on_loopback() -> None:
    for _, name in socket.if_nameindex():
        if name in ("lo", "lo0"):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", name)
            os.environ.setdefault("TP_SOCKET_IFNAME", name)


def open_store(env: ParallelEnv) -> dist.Store:
    """The job's store. A launcher serves it, or else the first process does."""
    if STORE_VARIABLE in os.environ:
        stay_on_loopback()
        return dist.FileStore(os.environ[STORE_VARIABLE], -1)
    host, port = _master(env)
    if is_loopback(host) or os.environ.get("LOCAL_WORLD_SIZE") == str(env.world_size):
        stay_on_loopback()
    if env.rank == 0 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
        return serve(host, port, patience())
    return connect(host, port, patience())
