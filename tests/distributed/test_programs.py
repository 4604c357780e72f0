"""Fleet in static mode, within one process. A program for several is built, but never run."""

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim.distributed import fleet

ROWS = np.linspace(0, 1, 16, dtype="float32").reshape(4, 4)


def minimize(loss, **switches):
    strategy = fleet.DistributedStrategy()
    for name, configs in switches.items():
        setattr(strategy, name, True)
        setattr(strategy, f"{name}_configs", configs)
    fleet.init(fleet.PaddleCloudRoleMaker(is_collective=True))
    fleet.distributed_optimizer(paddle.optimizer.SGD(0.1), strategy).minimize(loss)
    return loss.block.program


def network(*devices):
    x = paddle.static.data("x", [-1, 4])
    for at, device in enumerate(devices):
        with paddle.static.device_guard(device):
            x = paddle.static.nn.fc(x, 4, weight_attr=f"w{at}", activation="tanh")
    return x.mean()


@pytest.fixture
def one_of(monkeypatch, static):
    """Gives a function that makes this a process of a job that has no address."""

    def choose(rank, count):
        monkeypatch.setenv("PADDLE_TRAINER_ID", str(rank))
        monkeypatch.setenv("PADDLE_TRAINERS_NUM", str(count))

    yield choose
    assert not dist.is_initialized()
    dist.destroy_process_group()


@pytest.mark.parametrize(("rank", "messages"), [(0, 1), (1, 2), (5, 1)])
def test_a_section_has_its_own_stage(one_of, paddle_version, rank, messages):
    paddle_version("2.4")
    one_of(rank, 6)
    program = minimize(network("gpu:0", "gpu:1", "gpu:2"), pipeline={}, amp={})
    section = program._pipeline_opt["section_program"]
    ops = section.global_block().ops
    types = [op.type for op in ops]
    assert (types.count("send_v2"), types.count("recv_v2")) == (messages, messages)
    assert {op.attr("op_device") for op in ops if op.type == "tanh"} == {f"gpu:{rank % 3}"}
    assert [p.name for p in section.all_parameters() if p.ndim == 2] == [f"w{rank % 3}"]


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        (["gpu:1", "gpu:0"], "only goes forward"),
        (["gpu:0", "gpu:2"], "3 stages"),
        (["gpu:1"], "stage 0"),
    ],
)
def test_stages_that_do_not_fit(one_of, devices, message):
    one_of(0, 2)
    with pytest.raises(ValueError, match=message):
        minimize(network(*devices), pipeline={})


def test_one_process_runs_every_stage(static):
    loss = network("gpu:0", "gpu:1")
    reference = loss.block.program.clone()
    with paddle.static.program_guard(reference):
        grad = paddle.static.gradients(reference.find(loss.name), reference.find("w0"))
    program = minimize(loss, pipeline={"accumulate_steps": 2})
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    before, grad = executor.run(reference, {"x": ROWS}, ["w0", grad])
    after = executor.run(program, {"x": ROWS}, ["w0"])[0]
    np.testing.assert_allclose(after, before - 0.1 * grad, atol=1e-6)

    assert (executor.run(program.clone(for_test=True), {"x": ROWS}, ["w0"])[0] == after).all()
    with pytest.raises(ValueError, match="3 rows"):
        executor.run(program, {"x": ROWS[:3]})
    with pytest.raises(NotImplementedError, match="section_program"):
        executor.run(program.clone(), {"x": ROWS})


def test_merged_gradients_update_at_every_second_run(static):
    weight = paddle.create_parameter(
        [4], "float32", default_initializer=paddle.nn.initializer.Constant()
    )
    loss = (paddle.static.data("x", [4]) * weight).sum()
    minimize(loss, gradient_merge={"k_steps": 2, "avg": False})
    seen = [static(weight, x=row) for row in ROWS]
    totals = [0 * ROWS[0], ROWS[:2].sum(0), ROWS[:2].sum(0), ROWS.sum(0)]
    np.testing.assert_allclose(seen, -0.1 * np.array(totals), atol=1e-6)


def test_recompute_runs_a_segment_again_with_the_same_mask(static):
    calls = []

    @paddle.custom_op
    def counted(x):
        calls.append(x.device)
        return torch.sin(x)

    weight = paddle.create_parameter(
        [4], "float32", default_initializer=paddle.nn.initializer.Constant(1)
    )
    kept = paddle.nn.functional.dropout(counted(weight * paddle.static.data("x", [4, 4])))
    minimize(counted(kept).sum(), recompute={"checkpoints": [kept]})
    calls.clear()
    kept, grad = static([kept, weight.grad_name], x=ROWS)
    assert len(calls) == 3
    np.testing.assert_allclose(
        grad, (np.cos(kept) * 2 * (kept != 0) * np.cos(ROWS) * ROWS).sum(0), 1e-5
    )


@pytest.mark.parametrize(
    ("switches", "error"),
    [
        ({"recompute": {}}, ValueError),
        ({"recompute": {"checkpoints": ["nothing"]}}, ValueError),
        ({"gradient_merge": {"k_steps": 0}}, AssertionError),
        ({"pipeline": {"schedule_mode": "other"}}, ValueError),
        ({"pipeline": {"misspelt": 1}}, AssertionError),
    ],
)
def test_bad_configs(static, switches, error):
    with pytest.raises(error):
        minimize(network(None), **switches)


def test_eager_mode_refuses_the_switches():
    fleet.init(is_collective=True, strategy=(strategy := fleet.DistributedStrategy()))
    strategy.gradient_merge = True
    with pytest.raises(NotImplementedError, match="static mode"):
        fleet.distributed_optimizer(paddle.optimizer.SGD(0.1, paddle.nn.Linear(1, 1).parameters()))
