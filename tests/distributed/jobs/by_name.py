"""Checks of the operators that communicate, called by name in a job of two processes."""

import numpy as np

import paddleshim as paddle
from paddleshim import _C_ops, _legacy_C_ops
from paddleshim import distributed as dist


def collectives(rank):
    dist.init_parallel_env()
    x = paddle.to_tensor([1.0, 2.0]) + 10 * rank
    assert _C_ops.all_reduce(x, 0, 1).tolist() == [11, 12]
    assert _legacy_C_ops.c_allreduce_prod(x, "ring_id", 0).tolist() == [11, 24]
    assert _C_ops.reduce(x, 0, 1, 0).tolist() == [[1, 2], [12, 14]][rank]
    assert _C_ops.broadcast(x, 0, 1).tolist() == [11, 12]
    assert _C_ops.all_gather(x, 0, 2).tolist() == [1, 2, 11, 12]
    assert _C_ops.reduce_scatter(x, 0, 2).tolist() == [[12], [14]][rank]
    assert _C_ops.all_to_all(x, 0).tolist() == [[1, 11], [2, 12]][rank]
    assert _C_ops.c_scatter(x, 0, 1, 2).tolist() == [[11], [12]][rank]
    assert _C_ops.partial_allgather(x, 2, rank, 0).tolist() == [1, 12]
    if rank:
        _C_ops.send_v2(x, 0, 0, True, True)
    else:
        assert _C_ops.recv_v2([-1], paddle.float32, 1, 0, True, True).tolist() == [11, 12]
    assert _C_ops.barrier(x, 0).tolist() == x.tolist()


def gradients(rank):
    for function, value, gradient in [
        (lambda x: _C_ops.c_identity(x, 0, True, True), [1 + rank, 2 + rank], [3, 3]),
        (lambda x: _C_ops.mp_allreduce_sum(x, 0), [3, 5], [1 + rank] * 2),
        (lambda x: _C_ops.c_allreduce_sum(x, 0, True, False), [3, 5], [3, 3]),
        (lambda x: _C_ops.c_concat(x, rank, 2, 0, True, True), [1, 2, 2, 3], [1 + rank] * 2),
        (lambda x: _C_ops.c_split(x, rank, 2, 0, True), [1 + 2 * rank], [1, 2]),
        (lambda x: _C_ops.all_gather(x, 0, 2), [1, 2, 2, 3], [3, 3]),
    ]:
        x = paddle.to_tensor([1.0 + rank, 2.0 + rank], stop_gradient=False)
        y = function(x)
        (y * (1 + rank)).sum().backward()
        assert (y.tolist(), x.grad.tolist()) == (value, gradient)


def cross_entropy(rank):
    logits = paddle.to_tensor([[0.0, 1.0, 3.0, 2.0]])
    own, label = logits.split(2, 1)[rank], paddle.to_tensor([[2]])
    softmax, loss = _C_ops.c_softmax_with_cross_entropy(own, label, -100, 0, rank, 2)
    whole = paddle.nn.functional.softmax(logits)
    np.testing.assert_allclose(softmax, whole.split(2, 1)[rank], rtol=1e-5)
    np.testing.assert_allclose(loss, -whole[:, 2:3].log(), rtol=1e-5)
    targets = paddle.to_tensor([[2, 0]]), paddle.to_tensor([[0.75, 0.25]])
    _, loss = _C_ops.c_softmax_with_multi_label_cross_entropy(own, *targets)
    np.testing.assert_allclose(loss, -(whole[:, ::2].log() @ targets[1].flip(1).T), rtol=1e-5)


def experts(rank):
    """Each process has two experts, and their tokens arrive grouped by expert."""
    local = paddle.to_tensor([[2, 1, 1, 0], [1, 1, 0, 2]][rank])
    remote = paddle.to_tensor([[2, 1, 1, 1], [1, 0, 0, 2]][rank])
    x = paddle.to_tensor([[at + 10.0 * rank] for at in range(4)], stop_gradient=False)
    taken = _C_ops.global_scatter(x, local, remote, 0)
    assert taken.flatten().tolist() == [[0, 1, 10, 2, 11], [3, 12, 13]][rank]
    squares = _C_ops.global_gather(taken * taken, local, remote, 0)
    squares.sum().backward()
    assert (squares.tolist(), x.grad.tolist()) == ((x * x).tolist(), (2 * x).tolist())


CHECKS = collectives, gradients, cross_entropy, experts
