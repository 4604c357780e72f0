"""A job of two processes, each of which checks its results against one process's."""

import copy

import numpy as np

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim.distributed import fleet

ROWS = np.arange(8, dtype="float32").reshape(4, 2) / 8


def static_training(rank):
    paddle.enable_static()
    fleet.init(is_collective=True)
    start = paddle.nn.initializer.Constant(1.0 + rank)
    weight = paddle.create_parameter([2], "float32", default_initializer=start)
    loss = (paddle.static.data("x", [-1, 2]) * weight).sum(1).mean()
    fleet.distributed_optimizer(paddle.optimizer.SGD(1.0)).minimize(loss)
    assert not dist.is_initialized()
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    (result,) = executor.run(feed={"x": ROWS[rank::2]}, fetch_list=[weight])
    np.testing.assert_allclose(result, 1 - ROWS.mean(0))
    paddle.disable_static()


def collectives(rank):
    op = dist.ReduceOp
    for kind, expected in {op.SUM: 5, op.MAX: 3, op.MIN: 2, op.PROD: 6, op.AVG: 2.5}.items():
        x = paddle.to_tensor(2.0 + rank)
        dist.all_reduce(x, kind, sync_op=False).wait()
        assert float(x) == expected
    x, tensors, objects, message = paddle.to_tensor([rank]), [], [], [f"from {rank}"]
    dist.all_gather(tensors, x, dist.new_group([0, 1]))
    dist.broadcast(x, src=1)
    dist.all_gather_object(objects, {rank})
    dist.broadcast_object_list(message, src=1)
    assert ([int(t) for t in tensors], int(x)) == ([0, 1], 1)
    assert (objects, message) == ([{0}, {1}], ["from 1"])
    assert dist.get_rank(dist.new_group([1])) == rank - 1
    dist.barrier()


class Experts(paddle.nn.LayerList):
    def forward(self, x, which):
        return (self[which](self[3](x)) ** 2).mean()


def data_parallel(rank):
    paddle.seed(rank)
    model = paddle.DataParallel(Experts([paddle.nn.Linear(2, 2) for _ in range(4)]))
    alone, rows = copy.deepcopy(model._layers), paddle.to_tensor(ROWS)
    assert list(model.state_dict()) == list(alone.state_dict())
    with model.no_sync():
        model(rows[rank], rank).backward()
    model(rows[2 + rank], rank).backward()
    (sum(alone(rows[row], row % 2) for row in range(4)) / 2).backward()
    for mine, expected in zip(model.parameters(), alone.parameters(), strict=True):
        if expected.grad is None:
            assert mine.grad is None
        else:
            np.testing.assert_allclose(mine.grad, expected.grad, rtol=1e-5, atol=1e-7)


def main():
    for check in (static_training, collectives, data_parallel):
        check(dist.get_rank())
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} agrees\n", end="")


if __name__ == "__main__":
    dist.spawn(main, nprocs=2, backend="gloo")
