"""`paddle.distributed` and fleet."""

import sys

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim.distributed import fleet
from paddleshim.distributed.fleet.meta_parallel.parallel_layers.random import dropout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--server_num=1", "parameter server"),
        ("--nnodes=2", "--master"),
        ("--nnodes=2:4", "fixed number"),
        ("--gpus=0 --nproc_per_node=2", "1 device"),
        ("--master=nowhere", "host:port"),
    ],
)
def test_the_launcher_refuses(options, message, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["launch", *options.split(), "train.py"])
    with pytest.raises(SystemExit):
        dist.launch()
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_the_parameter_server_is_refused():
    for use in (fleet.PaddleCloudRoleMaker, fleet.run_server):
        with pytest.raises(NotImplementedError, match="parameter server is out of scope"):
            use()


def test_local_files(tmp_path):
    files, old, new = fleet.utils.LocalFS(), str(tmp_path / "old"), str(tmp_path / "new")
    files.touch(old)
    files.mkdirs(new)
    assert files.ls_dir(tmp_path) == (["new"], ["old"])
    with pytest.raises(FileExistsError):
        files.mv(old, new)
    files.mv(old, new, overwrite=True)
    assert files.ls_dir(tmp_path) == ([], ["new"])


def test_recompute_in_segments():
    calls, x = [], paddle.to_tensor(2.0, stop_gradient=False)
    steps = [lambda t, at=at: calls.append(at) or t * t for at in range(3)]
    paddle.incubate.distributed.fleet.recompute_sequential({"segments": 2}, steps, x).backward()
    assert (float(x.grad), calls) == (8 * 2**7, [0, 1, 2, 0])


def test_one_process():
    with pytest.warns(UserWarning, match="one process"):
        dist.init_parallel_env()
    assert (dist.get_rank(), dist.get_world_size(), dist.is_initialized()) == (0, 1, False)
    x, gathered = paddle.ones([1]), []
    dist.all_reduce(x)
    dist.all_gather(gathered, x)
    assert [t.tolist() for t in gathered] == [[1]]
    dist.alltoall(arrived := [], gathered)
    dist.reduce_scatter(x, [arrived[0] + 1])
    assert x.tolist() == [2]
    with pytest.raises(ValueError, match="another process"):
        dist.send(x, 0)
    with pytest.raises(ValueError, match="each part"):
        dist.scatter(x, [paddle.ones([2])])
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
        ("dgc", True, NotImplementedError),
        ("hybrid_configs", {"sep_degree": 2}, NotImplementedError),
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
