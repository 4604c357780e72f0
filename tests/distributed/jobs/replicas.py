"""Data parallelism in eager mode, for any even number of processes."""

import copy
import os

import numpy as np

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import nn
from paddleshim.distributed import fleet
from paddleshim.distributed.fsdp import fully_shard
from paddleshim.distributed.sharding import group_sharded_parallel, save_group_sharded_model
from paddleshim.incubate.distributed.utils import io

from models import GPT, MLP, adam, alone, assert_same, build, new_programs, share, train  # isort: skip


def own_rows(kind):
    return share(kind.batches(), dist.get_rank(), dist.get_world_size())


def sparse_gradients(rank):
    def trained(wrap, ids):
        table = nn.Embedding(9, 1, sparse=True, weight_attr=nn.initializer.Constant(0.0))
        model = wrap(table)
        adam = paddle.optimizer.Adam(0.1, epsilon=0.1, parameters=[table.weight], lazy_mode=True)
        for step in (0, 3):
            model(paddle.to_tensor(ids) + step).mean().backward()
            adam.step()
            adam.clear_grad()
        return table.weight

    everyones = [[0, at + 1] for at in range(dist.get_world_size())]
    shared = trained(paddle.DataParallel, everyones[rank])
    np.testing.assert_allclose(shared, trained(lambda table: table, everyones), atol=1e-6)


def data_parallel(rank):
    sparse_gradients(rank)
    for kind in (MLP, GPT):
        model = paddle.DataParallel(build(kind, seed=rank))
        assert_same(train(model, adam(model.parameters()), own_rows(kind)), alone(kind))


class Experts(nn.LayerList):
    def forward(self, x, which):
        return (self[which](self[3](x)) ** 2).mean()


def unused_parameters_and_no_sync(rank):
    count = dist.get_world_size()
    model = paddle.DataParallel(Experts([nn.Linear(2, 2) for _ in range(4)]))
    whole, rows = copy.deepcopy(model._layers), paddle.linspace(0, 1, 4 * count).reshape([-1, 2])
    with model.no_sync():
        model(rows[rank], rank % 2).backward()
    model(rows[count + rank], rank % 2).backward()
    (sum(whole(row, at % 2) for at, row in enumerate(rows)) / count).backward()
    for mine, expected in zip(model.parameters(), whole.parameters(), strict=True):
        if expected.grad is None:
            assert mine.grad is None
        else:
            np.testing.assert_allclose(mine.grad, expected.grad, rtol=1e-5, atol=1e-6)


class Normalised(nn.Layer):
    batches = staticmethod(MLP.batches)

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv1D(4, 4, 3), nn.BatchNorm1D(4)

    def forward(self, x, label):
        return ((self.norm(self.conv(x)).tanh() - label) ** 2).mean()


def shared_statistics(rank):
    model = paddle.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(build(Normalised)))
    assert_same(train(model, adam(model.parameters()), own_rows(Normalised)), alone(Normalised))
    with new_programs() as program:  # a clone for testing uses the running statistics
        y = nn.SyncBatchNorm(1)(paddle.static.data("x", [2, 1]))
        executor = paddle.static.Executor()
        executor.run(paddle.static.default_startup_program())
        (y,) = executor.run(program.clone(for_test=True), {"x": np.ones((2, 1), "float32")}, [y])
    np.testing.assert_allclose(y, 1, 1e-4)


class Recomputing(GPT):
    def __init__(self):
        super().__init__()
        inner = self.blocks[0].linear1.forward
        self.blocks[0].linear1.forward = lambda x: fleet.utils.recompute(inner, x)


def sharded_state(rank):
    groups, pair = {}, 2
    if dist.get_world_size() > pair:
        mesh = dist.ProcessMesh(np.arange(dist.get_world_size()).reshape(-1, pair), ["a", "b"])
        groups = {"dp_group": mesh.get_group("a"), "group": mesh.get_group("b")}
    for level in ("os", "os_g", "p_g_os"):
        inner = build(Recomputing, seed=rank)
        optimizer, options = adam(inner.parameters()), {"exclude_layer": ["LayerNorm"], **groups}
        model, optimizer, _ = group_sharded_parallel(inner, optimizer, level, **options)
        assert_same(train(model, optimizer, own_rows(GPT)), expected := alone(GPT))
        state = optimizer.state_dict().values()
        held = sum((x._local_value() if x.is_dist() else x).size for x in state if x.size > 1)
        assert held < 1.2 * sum(weight.size for weight in expected.values())  # of two moments
        save_group_sharded_model(model, folder := f"{level}_{rank // pair}", optimizer)
        dist.barrier()
        assert_same(paddle.load(os.path.join(folder, "model.pdmodel"), return_numpy=True), expected)
        assert len(paddle.load(os.path.join(folder, "model.pdopt"))) == 4 * len(expected)
    assert inner.words.weight._local_value().shape == [6, 8]


def fully_sharded_in_place(rank):
    model = build(GPT, seed=rank)
    optimizer = adam(model.parameters())
    fully_shard(model.blocks[0])
    assert fully_shard(model, ignored_params=[model.positions.weight]) is model
    assert_same(train(model, optimizer, own_rows(GPT)), alone(GPT))
    assert optimizer._get_accumulator("moment1", model.words.weight)._local_value().shape == [6, 8]
    assert not model.positions.weight.is_dist()


def fleet_sharding(rank):
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"sharding_degree": 2}
    fleet.init(is_collective=True, strategy=strategy)
    model = fleet.distributed_model(build(MLP, seed=rank))
    optimizer = fleet.distributed_optimizer(adam(model.parameters()))
    assert_same(train(model, optimizer, own_rows(MLP)), alone(MLP))
    assert len(optimizer.state_dict()) < 4 * len(model.parameters())
    io.save(optimizer.state_dict(), f"{rank}.pdopt", gather_to=1, state_type="opt")
    dist.barrier()
    assert not os.path.exists("0.pdopt")
    assert len(io.load("1.pdopt")) == 4 * len(model.parameters())


CHECKS = [
    data_parallel,
    unused_parameters_and_no_sync,
    shared_statistics,
    sharded_state,
    fully_sharded_in_place,
    fleet_sharding,
]
