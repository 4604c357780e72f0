"""Sparse embeddings take Paddle's steps, in both modes, and their gradients stay easy to use."""

import json

import numpy as np
import pytest
from optimizer import sparse_scenarios

import paddleshim as paddle
from paddleshim import nn

ANSWERS = json.loads(sparse_scenarios.ANSWERS.read_text())
#: After one step of Adam at the rate 0.1, as Paddle takes it for a sparse gradient.
STEP = -0.074414


@pytest.mark.parametrize("key", ANSWERS)
def test_the_steps_are_paddles(key, paddle_version):
    version, name, mode = key.split()
    paddle_version(version)
    table = sparse_scenarios.train(paddle, name, mode == "static")
    np.testing.assert_allclose(table.ravel(), ANSWERS[key], atol=1e-5)


def zeros(optimizer=paddle.optimizer.Adam, **options):
    table = nn.Embedding(3, 1, sparse=True, weight_attr=nn.initializer.Constant(0.0))
    return table, optimizer(0.1, parameters=table.parameters(), lazy_mode=True, **options)


@pytest.mark.parametrize(
    "meddle",
    [
        lambda table: None,
        lambda table: table.weight.grad.numpy(),
        lambda table: nn.utils.clip_grad_norm_(table.parameters(), 0.5),
    ],
)
def test_a_lazy_step_leaves_other_rows_whoever_reads_the_gradient(meddle):
    table, adam = zeros()
    for row in (0, 1):
        table(paddle.to_tensor([row])).sum().backward()
        meddle(table)
        adam.step()
        adam.clear_grad()
    adam.step()  # it has no rows
    np.testing.assert_allclose(table.weight[:, 0], [STEP, -0.063881, 0], atol=1e-6)


def test_readers_get_a_dense_gradient():
    table, _ = zeros()
    table.weight.register_hook(lambda grad: grad * 2)
    loss = table(paddle.to_tensor([2, 2, 0])).sum()
    assert paddle.grad(loss, table.weight, retain_graph=True)[0].tolist() == [[2], [0], [4]]
    loss.backward()
    assert table.weight.grad.tolist() == [[2], [0], [4]]


def test_a_scaled_loss_gives_the_same_step(monkeypatch):
    monkeypatch.setattr("paddleshim._core.autocast.accelerated", lambda: True)
    table, adam = zeros(epsilon=1.0)
    scaler = paddle.amp.GradScaler(init_loss_scaling=1024)
    scaler.scale(table(paddle.to_tensor([1])).sum()).backward()
    scaler.step(adam)
    assert table.weight[1].item() == pytest.approx(-0.1 * 0.1 / 0.19 / (1 + 0.5**0.5), rel=1e-3)


def test_adamw_decays_every_row():
    table, adamw = zeros(paddle.optimizer.AdamW, weight_decay=1.0)
    table.weight.set_value(np.ones([3, 1], "float32"))
    table(paddle.to_tensor([1])).sum().backward()
    adamw.step()
    np.testing.assert_allclose(table.weight[:, 0], [0.9, 0.9 + STEP, 0.9], atol=1e-6)


@pytest.mark.parametrize("places", [1, 2])
def test_a_program_can_fetch_the_gradient_and_have_replicas(static, paddle_version, places):
    paddle_version("2.6")
    table, adam = zeros()
    loss = table(paddle.static.data("ids", [None], "int64")).mean()
    _, [(_, grad)] = adam.minimize(loss)
    program = paddle.static.CompiledProgram(loss.block.program)
    program = program.with_data_parallel(loss.name, places=paddle.static.cpu_places(places))
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    (fetched,) = executor.run(program, {"ids": np.int64([0, 2])}, [grad])
    assert fetched[:3, 0].tolist() == [0.5, 0, 0.5]
    np.testing.assert_allclose(np.ravel(table.weight.get_value()), [STEP, 0, STEP], atol=1e-6)


def test_adam_refuses_weight_decay_for_a_sparse_gradient():
    table = paddle.nn.Embedding(4, 2, sparse=True)
    table(paddle.to_tensor([1])).sum().backward()
    with pytest.raises(RuntimeError, match="weight_decay"):
        paddle.optimizer.Adam(parameters=table.parameters(), weight_decay=0.1).step()


@pytest.mark.parametrize(("lazy", "first"), [(False, -0.151226), (True, -0.114495)])
def test_amsgrad_keeps_the_largest_second_moment(lazy, first):
    table = nn.Embedding(2, 1, sparse=True, weight_attr=nn.initializer.Constant(0.0))
    options = {"beta2": 0.5, "amsgrad": True, "lazy_mode": lazy}
    adam = paddle.optimizer.Adam(0.1, parameters=table.parameters(), **options)
    for row, factor in ((0, 4.0), (0, 0.5), (1, 1.0)):
        (table(paddle.to_tensor([row])).sum() * factor).backward()
        adam.step()
        adam.clear_grad()
    np.testing.assert_allclose(table.weight[:, 0], [first, -0.039817], atol=1e-6)


def test_moments_of_another_size_are_refused():
    table, adam = zeros()
    table(paddle.to_tensor([0])).sum().backward()
    adam.step()
    wider = nn.Embedding(3, 4, sparse=True)
    wider.weight.name = table.weight.name
    wider(paddle.to_tensor([0])).sum().backward()
    adam._parameter_list[:] = [wider.weight]
    with pytest.raises(ValueError, match="differs in size"):
        adam.step()
