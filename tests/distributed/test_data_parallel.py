"""`paddle.distributed` and fleet."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim.distributed import fleet
from paddleshim.distributed.fleet.meta_parallel.parallel_layers.random import dropout


@pytest.mark.parametrize("script", ["two_processes.py", "split_model.py"])
def test_two_processes_agree_with_one(script):
    command = [sys.executable, Path(__file__).with_name(script)]
    job = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert job.returncode == 0, job.stderr
    assert "rank 0 of 2 agrees" in job.stdout and "rank 1 of 2 agrees" in job.stdout


def test_one_process():
    with pytest.warns(UserWarning, match="one process"):
        dist.init_parallel_env()
    assert (dist.get_rank(), dist.get_world_size(), dist.is_initialized()) == (0, 1, False)
    x, gathered = paddle.ones([1]), []
    dist.all_reduce(x)
    dist.all_gather(gathered, x)
    assert [t.tolist() for t in gathered] == [[1]]
    with pytest.raises(ValueError, match="src"):
        dist.broadcast(x, 1)
    with pytest.raises(ValueError, match="ranks"):
        dist.new_group([0, 1])


def test_fleet_with_a_moving_average(static):
    strategy = fleet.DistributedStrategy()
    strategy.without_graph_optimization = True
    fleet.init(is_collective=True, strategy=strategy)
    hidden = paddle.static.nn.fc(paddle.static.data("x", [-1, 5]), 10, weight_attr="fc.weight")
    fleet.distributed_optimizer(paddle.optimizer.Adam(0.001), strategy).minimize(hidden.mean())
    average = paddle.static.ExponentialMovingAverage(0.5)
    average.update()
    first, second = (static("fc.weight", x=np.ones((2, 5), "float32")) for _ in range(2))
    with average.apply(paddle.static.Executor()):
        weight = np.array(paddle.static.global_scope().find_var("fc.weight").get_tensor())
    np.testing.assert_allclose(weight, (first + 2 * second) / 3, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("pipeline", True, NotImplementedError),
        ("hybrid_configs", {"pp_degree": 2}, NotImplementedError),
        ("hybrid_configs", {"sharding_degree": 2}, NotImplementedError),
        ("misspelt", True, TypeError),
    ],
)
def test_other_strategies_are_refused(name, value, error):
    with pytest.raises(error):
        setattr(fleet.DistributedStrategy(), name, value)


def test_recompute_runs_again_with_the_same_mask():
    layer, calls = paddle.nn.Linear(8, 8), []

    def block(x, *, scale):
        calls.append(scale)
        return paddle.nn.functional.dropout(layer(x)).tanh() * scale

    def gradient(run):
        paddle.seed(1)
        loss = run(paddle.ones([4, 8]), scale=2).sum()
        return paddle.grad(loss, layer.weight)[0].tolist()

    assert gradient(block) == gradient(lambda *a, **k: fleet.utils.recompute(block, *a, **k))
    assert len(calls) == 3


def test_named_generators_give_dropout_its_masks(static):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        paddle.framework.random.set_random_seed_generator(name, seed)
    x = paddle.static.data("x", [64])
    a, b, c = static([dropout(x, rng_name=name) for name in "abc"], x=np.ones(64, "float32"))
    assert a.tolist() == b.tolist() != c.tolist()


def test_recompute_nests_and_differentiates_twice():
    x = paddle.to_tensor(0.5, stop_gradient=False)
    y = fleet.utils.recompute(lambda t: fleet.utils.recompute(paddle.sin, t) * t, x)
    (slope,) = paddle.grad(y, x, create_graph=True)
    assert float(paddle.grad(slope, x)[0]) == pytest.approx(2 * np.cos(0.5) - np.sin(0.5) / 2)


def test_recompute_refuses_a_function_that_changes():
    steps = [paddle.sin, paddle.sin]
    x = paddle.to_tensor(0.5, stop_gradient=False)
    y = fleet.utils.recompute(lambda t: [step(t) for step in steps], x)[0]
    steps.pop()
    with pytest.raises(RuntimeError, match="other work"):
        y.backward()
