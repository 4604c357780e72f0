"""Model parallelism, within one process. `jobs/split_model.py` is the job of two."""

import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import nn
from paddleshim.distributed import fleet
from paddleshim.distributed.fleet import meta_parallel as mp
from paddleshim.distributed.fleet.layers.mpu import mp_ops
from paddleshim.distributed.fleet.recompute.recompute import recompute
from paddleshim.distributed.fleet.utils import sequence_parallel_utils as sp


@pytest.fixture(autouse=True)
def tracker():
    fleet.init(is_collective=True)
    mp.model_parallel_random_seed(1)
    yield mp.get_rng_state_tracker()
    mp.get_rng_state_tracker().reset()


def test_the_grid_of_ranks():
    grid = fleet.CommunicateTopology(["data", "model"], [2, 3])
    assert grid.get_comm_list("model") == [[0, 1, 2], [3, 4, 5]]
    assert grid.get_comm_list("data") == [[0, 3], [1, 4], [2, 5]]


def split_in_two():
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"mp_degree": 2}
    fleet.init(is_collective=True, strategy=strategy)


def test_the_degrees_must_fit_the_job():
    with pytest.raises(ValueError, match="1 process"):
        split_in_two()


def test_static_mode_is_refused(static):
    with pytest.raises(NotImplementedError, match="eager"):
        split_in_two()


def test_alone_the_layers_are_the_plain_ones():
    def loss(*makers):
        paddle.seed(0)
        x = ids = paddle.to_tensor([1, 3])
        for make in makers[:-1]:
            x = make(4, 4)(x)
        return makers[-1](x, ids).flatten().tolist()

    split = mp.VocabParallelEmbedding, mp.ColumnParallelLinear, mp.RowParallelLinear
    plain = loss(nn.Embedding, nn.Linear, nn.Linear, nn.CrossEntropyLoss(reduction="none"))
    assert loss(*split, mp.ParallelCrossEntropy()) == pytest.approx(plain)


@pytest.mark.parametrize("op", [mp_ops._c_concat, mp_ops._mp_allreduce, sp.AllGatherOp.apply])
def test_alone_nothing_is_exchanged(op):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    assert paddle.grad((op(x) ** 2).sum(), x)[0].tolist() == [2, 4]


def test_gathering_into_a_tensor():
    target = paddle.zeros([1, 2])
    dist.stream.all_gather(target, paddle.ones([2]), dist.communication.group.Group([0]))
    assert target.tolist() == [[1, 1]]
    with pytest.raises(RuntimeError, match="sync_op"):
        dist.stream.all_reduce(target, sync_op=False, use_calc_stream=True)


def test_a_stream_nests_and_leaves_the_global_one_alone(tracker):
    outer, start = paddle.get_rng_state(), tracker.get_states_tracker()
    with tracker.rng_state():
        expected = [float(paddle.rand([])) for _ in range(3)]
    tracker.set_states_tracker(start)
    with tracker.rng_state():
        drawn = [float(paddle.rand([]))]
        with tracker.rng_state():
            drawn.append(float(paddle.rand([])))
        drawn.append(float(paddle.rand([])))
    assert drawn == expected and paddle.get_rng_state() == outer
    with pytest.raises(ValueError, match="already exists"):
        tracker.add("other", 2)


def test_recompute_replays_a_stream(tracker):
    def block(x):
        with tracker.rng_state():
            return x * paddle.rand([8])

    x = paddle.to_tensor([1.0] * 8, stop_gradient=False)
    y = recompute(block, x)
    block(x)
    before = tracker.get_states_tracker()
    y.sum().backward()
    assert x.grad.tolist() == y.tolist() and tracker.get_states_tracker() == before


@pytest.mark.parametrize("interval", [0, 3])
def test_a_pipeline_of_one_stage(interval):
    def project(layer, x):
        return x @ layer.weight.T

    steps = [
        mp.SharedLayerDesc("words", nn.Embedding, None, "weight", 5, 2),
        mp.LayerDesc(nn.Linear, 2, 2, bias_attr=False),
        paddle.tanh,
        mp.SharedLayerDesc("words", nn.Embedding, project, "weight", 5, 2),
    ]
    topology, ids = fleet.get_hybrid_communicate_group().topology(), paddle.to_tensor([4, 0])
    model = mp.PipelineLayer(steps, topology=topology, recompute_interval=interval)
    assert list(model.state_dict()) == ["shared_layers.words.weight", "1.weight"]
    table, weight = model.parameters()
    mine, plain = model(ids), (table[ids] @ weight).tanh() @ table.T
    assert paddle.allclose(mine, plain)
    assert paddle.allclose(*(paddle.grad(y.sum(), table)[0] for y in (mine, plain)))
    with pytest.raises(ValueError, match="pp_degree is 1"):
        mp.PipelineLayer(steps, num_stages=2)
