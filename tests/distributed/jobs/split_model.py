"""A job in which a model that is split between two processes trains as the whole one does.

An argument gives another even number of processes, which makes several data-parallel pairs.
"""

import sys
from unittest import mock

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import nn
from paddleshim._core import autocast as _policy
from paddleshim.distributed import fleet
from paddleshim.distributed.fleet import meta_parallel as mp
from paddleshim.distributed.fleet.utils import sequence_parallel_utils as sp
from paddleshim.distributed.fleet.utils.hybrid_parallel_util import fused_allreduce_gradients
from paddleshim.nn.quant.quant_layers import QuantizedColumnParallelLinear


class Network(nn.LayerList):
    def forward(self, ids, labels):
        for step in self[:-1]:
            ids = step(ids)
        return self[-1](ids, labels).mean()


class Apply(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def networks():
    norm = nn.LayerNorm(4)
    for parameter in norm.parameters():
        sp.mark_as_sequence_parallel_parameter(parameter)
    pairs = [
        (nn.Embedding(6, 4), mp.VocabParallelEmbedding(6, 4)),
        (nn.Linear(4, 8), mp.ColumnParallelLinear(4, 8, has_bias=True)),
        (nn.Linear(8, 4), mp.RowParallelLinear(8, 4)),
        (nn.Identity(), Apply(sp.ScatterOp.apply)),
        (nn.LayerNorm(4), norm),
        (nn.Linear(4, 8), sp.ColumnSequenceParallelLinear(4, 8, None, True, gather_output=False)),
        (nn.Tanh(), nn.Tanh()),
        (nn.Linear(8, 4), sp.RowSequenceParallelLinear(8, 4, input_is_parallel=True)),
        (nn.Identity(), Apply(sp.GatherOp.apply)),
        (nn.Linear(4, 4), nn.Linear(4, 4)),
        (nn.Linear(4, 6, bias_attr=False), mp.ColumnParallelLinear(4, 6, gather_output=False)),
        (nn.CrossEntropyLoss(reduction="none"), mp.ParallelCrossEntropy()),
    ]
    return map(Network, zip(*pairs, strict=True))


def train(model, optimizer, batches):
    for ids, labels in batches:
        for half in range(2):
            model(paddle.to_tensor(ids[half]), paddle.to_tensor(labels[half])).backward()
        optimizer.step()
        optimizer.clear_grad()


def sgd(model):
    return paddle.optimizer.SGD(1.0, model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(0.1))


def training(groups):
    rank, replica = groups.get_model_parallel_rank(), groups.get_data_parallel_rank()
    whole, split = networks()
    pairs = list(zip(whole.parameters(), split.parameters(), strict=True))

    def part(full, mine):
        return np.split(full.numpy(), 2, mine.split_axis)[rank] if mine.is_distributed else full

    random = np.random.default_rng(0)
    for full, mine in pairs:
        full.set_value(random.normal(size=full.shape).astype("float32"))
        if replica == 0 and (mine.is_distributed or rank == 0):  # fleet must spread the rest
            mine.set_value(part(full, mine))
    batches = random.integers(6, size=(3, 2, 2, 4, 4))  # step, ids or labels, half, time, sample
    batches[:, 1, :, 0] = -100
    share = np.split(batches, groups.get_data_parallel_world_size(), -1)[replica]
    sp.register_sequence_parallel_allreduce_hooks(split, 2, False)
    model, optimizer = fleet.distributed_model(split), fleet.distributed_optimizer(sgd(split))
    train(whole, sgd(whole), batches)
    train(model, optimizer, share if rank == 0 else share[..., :2, :] * 0)  # and the inputs
    for full, mine in pairs:
        np.testing.assert_allclose(mine, part(full, mine), atol=1e-5)


def second_derivative(groups):
    rank, label = groups.get_model_parallel_rank(), paddle.to_tensor([[2]])
    results = []
    for loss, at in [
        (nn.functional.softmax_with_cross_entropy, slice(None)),
        (mp.ParallelCrossEntropy(), slice(2 * rank, 2 * rank + 2)),
    ]:
        x = paddle.to_tensor([[1.0, 0.0, 2.0, -1.0][at]], stop_gradient=False)
        (slope,) = paddle.grad(loss(x, label), x, create_graph=True)
        results.append(paddle.grad((slope**2).sum(), x)[0].numpy())
    np.testing.assert_allclose(results[1], results[0][:, at], atol=1e-6)


def streams_and_overflow(groups):
    peers, drawn = groups.get_model_parallel_group(), paddle.empty([2, 2])
    with mp.get_rng_state_tracker().rng_state():
        own = paddle.rand([1])
    dist.stream.all_gather(drawn, paddle.concat([own, paddle.rand([1])]), peers)
    assert (drawn[0] == drawn[1]).tolist() == [False, True]

    layer = nn.Linear(1, 1)
    (layer.bias * dist.get_rank()).sum().backward()
    fused_allreduce_gradients(layer.parameters(), None)
    assert float(layer.bias.grad) == (dist.get_world_size() - 1) / 2
    with mock.patch.object(_policy, "accelerated", lambda: True), paddle.amp.auto_cast():
        scaler = fleet.distributed_scaler(paddle.amp.GradScaler())
    scaler.scale(layer.bias.sum() * (np.inf if dist.get_rank() else 1.0)).backward()
    scaler.step(sgd(layer))
    assert float(layer.bias) == 0


def quantisation_scales(groups):
    layer = mp.ColumnParallelLinear(2, 2)
    layer.weight.set_value(paddle.full([2, 1], 1 + groups.get_model_parallel_rank()))
    rounded = QuantizedColumnParallelLinear(layer)
    rounded(paddle.ones([1, 2]))
    assert float(rounded._fake_quant_weight._scale) == 2


def refusals(groups):
    with pytest.raises(ValueError, match="below 6"):
        mp.VocabParallelEmbedding(6, 4)(paddle.to_tensor([6]))
    with pytest.raises(AssertionError, match="evenly"):
        mp.ColumnParallelLinear(4, 3)
    with pytest.raises(ValueError, match="evenly"):
        sp.ScatterOp.apply(paddle.ones([3]))
    paddle.enable_static()
    with pytest.raises(NotImplementedError, match="eager"):
        sp.ScatterOp.apply(paddle.ones([2]))


def main():
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"mp_degree": 2}
    strategy.tensor_parallel_configs = {"tensor_init_seed": 5}
    fleet.init(is_collective=True, strategy=strategy)
    for check in (streams_and_overflow, training, second_derivative, quantisation_scales, refusals):
        check(fleet.get_hybrid_communicate_group())
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} agrees\n", end="")
    return dist.get_rank()


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2
    job = dist.spawn(main, nprocs=count, backend="gloo")
    assert [results.get() for results in job.return_queues] == list(range(count))
