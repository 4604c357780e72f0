"""Operations between two processes."""

import os
import socket
import threading
from unittest import mock

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim._core import versions
from paddleshim.distributed import fleet, rpc

from models import new_programs  # isort: skip


def values(tensors):
    return [tensor.tolist() for tensor in tensors]


def connects_when_a_program_first_runs(rank):
    with new_programs():
        fleet.init(is_collective=True)
        x, other = paddle.static.data("x", [-1]), paddle.static.data("other", [-1])
        dist.send(x, 1) if rank == 0 else dist.recv(other, 0)
        dist.all_reduce(total := x.sum(), group=dist.new_group([0, 1]))
        assert not dist.is_initialized()
        feed = {"x": np.full(3 - rank, 2, "float32"), "other": np.zeros(1, "float32")}
        results = paddle.static.Executor().run(feed=feed, fetch_list=[total, other])
    assert values(results) == [10, [2, 2, 2] if rank else [0]]


def listens_on_loopback_only(rank):
    """The sockets of this process and of its launcher."""
    if not os.path.exists("/proc/net/tcp"):
        return
    folders = [f"/proc/{pid}/fd" for pid in (os.getpid(), os.getppid())]
    own = {
        os.path.realpath(f"{folder}/{fd}").rpartition(":")[2]
        for folder in folders
        for fd in os.listdir(folder)
    }
    tables = [path for path in ("/proc/net/tcp", "/proc/net/tcp6") if os.path.exists(path)]
    rows = [line.split() for path in tables for line in open(path).readlines()[1:]]  # noqa: SIM115
    hosts = {row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"[{row[9]}]" in own}
    assert hosts == {socket.inet_aton("127.0.0.1")[::-1].hex().upper()}


def reductions(rank):
    op = dist.ReduceOp
    for kind, expected in {op.SUM: 5, op.MAX: 3, op.MIN: 2, op.PROD: 6, op.AVG: 2.5}.items():
        everywhere, at_one = paddle.to_tensor(2.0 + rank), paddle.to_tensor(2.0 + rank)
        dist.all_reduce(everywhere, kind, sync_op=False).wait()
        dist.reduce(at_one, 1, kind)
        assert values([everywhere, at_one]) == [expected, expected if rank else 2]
    out, parts = paddle.empty([1]), paddle.to_tensor([1.0, 10.0]) * (rank + 1)
    dist.reduce_scatter(out, parts.split(2))
    assert float(out) == [3, 30][rank]
    dist.stream.reduce_scatter(out, parts, op.MAX)
    assert float(out) == [2, 20][rank]


def movements(rank):
    x, everywhere, at_one = paddle.to_tensor([rank]), [], []
    dist.all_gather(everywhere, x, dist.new_group([0, 1]))
    dist.gather(x, at_one, dst=1)
    dist.broadcast(x, src=1)
    assert (values(everywhere), values(at_one), int(x)) == ([[0], [1]], [[0], [1]] * rank, 1)
    dist.stream.scatter(x, None if rank else paddle.to_tensor([7, 8]))
    assert int(x) == 7 + rank and dist.get_rank(dist.new_group([1])) == rank - 1

    rows, out = paddle.arange(3) + 10 * rank, paddle.zeros([2 + 2 * rank], "int64")
    dist.alltoall_single(out, rows, [1, 2], [1 + rank] * 2)
    assert out.tolist() == [[0, 10], [1, 2, 11, 12]][rank]
    dist.alltoall(arrived := [], [rows[0], rows[1]])
    versions.select("2.6")
    dist.alltoall([rows[0], rows[1]], arrived_before := [])
    versions.select("3.3")
    assert values(arrived) == values(arrived_before) == [rank, 10 + rank]


def messages(rank):
    mine, theirs = paddle.full([2], rank), paddle.empty([2, 2])[:, 0]
    for task in [dist.isend(mine, 1 - rank), dist.irecv(theirs, 1 - rank)]:
        task.wait()
    assert theirs.tolist() == [1 - rank] * 2
    dist.batch_isend_irecv(
        [dist.P2POp(dist.irecv, theirs, 1 - rank), dist.P2POp(dist.isend, mine + 2, 1 - rank)]
    )
    assert theirs.tolist() == [3 - rank] * 2
    dist.send(mine, 0) if rank else dist.recv(mine, 1)
    assert mine.tolist() == [1, 1]


def objects(rank):
    gathered, message, part, letter = [], [f"from {rank}"], [], [rank]
    dist.all_gather_object(gathered, {rank})
    dist.broadcast_object_list(message, src=1)
    dist.scatter_object_list(part, ["a", "b"] if rank else None, src=1)
    dist.send_object_list(letter, 0) if rank else dist.recv_object_list(letter, src_in_group=1)
    assert (gathered, message, part, letter) == ([{0}, {1}], ["from 1"], ["ab"[rank]], [1])
    assert fleet.util.all_reduce([rank, 1]).tolist() == [1, 2]
    assert fleet.util.get_file_shard(list("abc")) == [["a", "b"], ["c"]][rank]


def a_call_that_no_peer_matches_times_out(rank):
    dist.barrier()
    with mock.patch.dict(os.environ, PADDLESHIM_COLLECTIVE_TIMEOUT="6"):
        group = dist.new_group([0, 1])
    if rank == 0:
        with pytest.raises(RuntimeError, match=r"rank 0 could not finish all_reduce .* \[0, 1\]"):
            dist.all_reduce(paddle.ones([1]), group=group)
    dist.barrier()


def signed(x, *, factor):
    return rpc.get_current_worker_info().name, x * factor


RELEASED = threading.Event()


def wait_for_release():
    RELEASED.wait()


def release():
    RELEASED.set()


def remote_calls(rank):
    peer = f"worker #{1 - rank}"
    rpc.init_rpc(f"worker #{rank}")
    listens_on_loopback_only(rank)
    assert [worker.rank for worker in rpc.get_all_worker_infos()] == [0, 1]
    name, y = rpc.rpc_sync(peer, signed, (paddle.to_tensor([1.0, 2.0]),), {"factor": 3})
    assert (name, y.tolist()) == (peer, [3, 6])
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        rpc.rpc_async(peer, divmod, (1, 0)).wait()
    with pytest.raises(RuntimeError, match="timeout"):
        rpc.rpc_sync(peer, wait_for_release, timeout=0.05)
    rpc.rpc_sync(peer, release)
    with pytest.raises(ValueError, match="no worker"):
        rpc.rpc_sync("nobody", print)
    rpc.shutdown()
    with pytest.raises(AssertionError, match="different names"):
        rpc.init_rpc("twin")


CHECKS = [
    connects_when_a_program_first_runs,
    listens_on_loopback_only,
    reductions,
    movements,
    messages,
    objects,
    remote_calls,
    a_call_that_no_peer_matches_times_out,
]
