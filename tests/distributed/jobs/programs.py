"""Fleet in static mode, for one process or any even number."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import static
from paddleshim.distributed import fleet

from models import GPT, MLP, adam, assert_same, build, new_programs, share, train_program  # isort: skip
from replicas import Normalised  # isort: skip


def by_fleet(**switches):
    """Gives the optimiser for a model. Each keyword is a switch, with its configs."""

    def optimizer(model):
        strategy = fleet.DistributedStrategy()
        for name, configs in switches.items():
            setattr(strategy, name, True)
            setattr(strategy, f"{name}_configs", configs)
        if strategy.recompute:
            strategy.recompute_configs = {"checkpoints": [model.middle.name]}
        fleet.init(is_collective=True)
        return fleet.distributed_optimizer(adam(), strategy)

    return optimizer


def halves(batches):
    return [half for batch in batches for at in range(2) for half in share([batch], at, 2)]


def all_reduce(rank):
    for kind in (MLP, GPT):
        expected, _ = train_program(kind, kind.batches())
        own = share(kind.batches(), rank, dist.get_world_size())
        assert_same(train_program(kind, own, by_fleet(), seed=rank)[0], expected)
        merging = by_fleet(gradient_merge={"k_steps": 2}, recompute={})
        assert_same(train_program(kind, halves(own), merging, seed=rank)[0], expected)


def mixed_precision(rank):
    own = share(MLP.batches(), rank, dist.get_world_size())
    switches = {"amp": {"init_loss_scaling": 64.0}, "gradient_merge": {"k_steps": 2}}
    got, _ = train_program(MLP, halves(own), by_fleet(**switches))
    expected, _ = train_program(MLP, MLP.batches())
    assert_same(got, expected, atol=0.01)
    assert not np.allclose(got["up.weight"], expected["up.weight"], rtol=0, atol=1e-6)


def through_a_pipeline(kind, batches, **switches):
    """This stage's weights, after checking that the stages have all of them between them."""
    count = dist.get_world_size()
    own = share(batches, dist.get_rank() // 2, max(count // 2, 1))
    got, fetched = train_program(kind, own, by_fleet(**switches), seed=dist.get_rank())
    assert len(fetched) == (count == 1 or dist.get_rank() % 2)
    everything = {key: x for part in fleet.util.all_gather(got) for key, x in part.items()}
    assert count == 1 or len(got) < len(everything)
    return everything | got


def pipeline(rank):
    for kind, switches in [
        (MLP, {"pipeline": {"accumulate_steps": 4}}),
        (GPT, {"pipeline": {"accumulate_steps": 2, "schedule_mode": "F-then-B"}}),
        (GPT, {"pipeline": {"accumulate_steps": 4}, "recompute": {}}),
    ]:
        expected, _ = train_program(kind, kind.batches())
        assert_same(through_a_pipeline(kind, kind.batches(), **switches), expected)


class Overflowing(MLP):
    """Only the first stage's gradients overflow."""

    def forward(self, x, label):
        with static.device_guard("gpu:0"):
            x = x + (self.norm.bias * 0).sqrt()
        return super().forward(x, label)


def every_stage_skips_an_overflow(rank):
    switches = {"pipeline": {"accumulate_steps": 2}, "amp": {"init_loss_scaling": 2.0}}
    frozen, _ = train_program(MLP, MLP.batches(), lambda model: paddle.optimizer.SGD(0.0))
    assert_same(through_a_pipeline(Overflowing, MLP.batches(), **switches), frozen, atol=0)


class Staged(Normalised):
    def forward(self, x, label):
        with static.device_guard("gpu:0"):
            x = self.conv(x)
        with static.device_guard("gpu:1"):
            return ((self.norm(x).tanh() - label) ** 2).mean()


def a_loader_gives_micro_batches(rank):
    """Running statistics see each in turn, as they do when gradients are merged."""
    micro = halves(MLP.batches())
    expected, _ = train_program(Staged, micro, by_fleet(gradient_merge={"k_steps": 2}))
    with new_programs() as main:
        model, data = build(Staged), [static.data("x", [4, 4, 6]), static.data("y", [4, 4, 1])]
        loader = paddle.io.DataLoader.from_generator(data, capacity=2, iterable=False)
        by_fleet(pipeline={"accumulate_steps": 2})(model).minimize(model(*data))
        executor = static.Executor()
        executor.run(static.default_startup_program())
        loader.set_batch_generator(lambda: iter(micro)).start()
        with pytest.raises(paddle.base.core.EOFException):
            while True:
                executor.run(main)
        state = main._pipeline_opt["section_program"].state_dict("param")
        got = {key: state[p.name] for key, p in model.state_dict().items() if p.name in state}
    assert got
    assert_same(got, {key: expected[key] for key in got})


CHECKS = [
    all_reduce,
    mixed_precision,
    pipeline,
    every_stage_skips_an_overflow,
    a_loader_gives_micro_batches,
]
