"""The editor keeps a program true to its rules, and the verifier notices when one is broken."""

import gc
import weakref

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim._ir.editor import editing
from paddleshim._ir.verifier import InvalidProgramError, verify
from paddleshim.static import data, default_main_program

X = np.float32([1, 2])


def kernels(block):
    return [node.kernel.name for node in block.walk()]


def test_a_replaced_node_keeps_its_name_and_its_users(static):
    y = paddle.exp(data("x", [2]))
    z = y * 2
    with editing(y.block) as edit:
        assert edit.replace(y.value.node, lambda x: paddle.sin(x) + 1)
    assert kernels(y.block)[0] == "sin" and "exp" not in kernels(y.block)
    assert list(y.value.users) == [z.value.node]
    np.testing.assert_allclose(static([y.name, z], x=X), [np.sin(X) + 1, 2 * np.sin(X) + 2])


def test_a_failed_insertion_leaves_nothing_behind(static):
    x = data("x", [2])
    y = paddle.exp(x)
    with editing(y.block) as edit, pytest.raises(ValueError):
        edit.replace(y.value.node, lambda x: paddle.sin(x).reshape([3]))
    assert kernels(y.block) == ["exp"] and list(y.block.vars) == [x.name, y.name]


def test_uses_are_replaced_inside_branches(static):
    x, w = data("x", [2]), data("w", [2])
    y = paddle.static.nn.cond(w.sum() > 0, lambda: x * 2, lambda: x * 3)
    with editing(y.block) as edit:
        edit.replace_uses(x.value, w.value)
    assert not x.value.users
    assert static(y, w=X).tolist() == [2, 4]


def test_dead_code_goes_from_loops_and_with_its_blocks(static):
    x = data("x", [2])
    paddle.static.nn.cond(x.sum() > 0, lambda: x.cos(), lambda: x.tanh())
    _, y, _ = paddle.static.nn.while_loop(
        lambda i, y, z: i < 3, lambda i, y, z: [i + 1, y * 2, z.sin()], [paddle.zeros([]), x, x + 1]
    )
    with editing(y.block) as edit:
        edit.eliminate_dead_code([y.value])
    assert not {"sin", "cos", "switch"} & set(kernels(y.block))
    assert default_main_program().num_blocks == 2
    assert static(y, x=X).tolist() == [8, 16]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda edit, first, second: edit.erase(first), "not defined"),
        (lambda edit, first, second: edit.set(first, x=second.returns), "not defined"),
        (lambda edit, first, second: first.returns.users.clear(), "does not know this user"),
        (lambda edit, first, second: edit.update(second, returns=first.returns), "astray"),
    ],
)
def test_the_verifier_finds_a_broken_program(static, damage, complaint):
    y = data("x", [2]).exp().sin()
    verify(y.block.program)
    with pytest.raises(InvalidProgramError, match=complaint), editing(y.block) as edit:
        damage(edit, *y.block.nodes)


def test_results_fetched_one_at_a_time_are_their_own(static):
    x = data("x", [1])
    y = paddle.exp(x * 0)
    for function in paddle.sin, paddle.cos:
        paddle.assign(function(x), y)
    ops = [op for op in y.block.ops if op.name() in ("pd_op.exp", "pd_op.assign")]
    got = [static(op.result(0), x=X[:1])[0] for op in ops]
    assert got == pytest.approx([1, np.sin(1), np.cos(1)])


def test_minimize_returns_operators_that_can_be_fetched(static):
    loss = paddle.static.nn.fc(data("x", [1, 2]), 1).mean()
    ops, _ = paddle.optimizer.SGD(0.1).minimize(loss)
    assert "sgd" in ops[0].name()
    first, second = (static([loss, *ops], x=X[None])[0] for _ in range(2))
    assert second == pytest.approx(first - 0.1 * 6)


def test_inferred_shapes_follow_the_release(static, paddle_version):
    x = data("x", [2], "int32")
    assert x.cumsum().dtype == paddle.int64
    paddle_version("2.6")
    assert x.cumsum().dtype == paddle.int32


def test_a_dropped_training_program_is_freed(static):
    with paddle.static.program_guard(program := paddle.static.Program(), paddle.static.Program()):
        paddle.optimizer.Adam().minimize(paddle.static.nn.fc(data("x", [1, 2]), 1).mean())
    program = weakref.ref(program)
    gc.collect()
    assert program() is None


@pytest.mark.parametrize("backward", [False, True])
def test_the_nan_checker_sees_a_program(static, backward):
    x = data("x", [1])
    x.stop_gradient = False
    y = paddle.static.gradients(x.sqrt(), x)[0] if backward else x.log()
    assert not np.isfinite(static(y, x=X[:1] * 0))
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    try:
        assert np.isfinite(static(y, x=X[:1]))
        with pytest.raises(FloatingPointError, match="sqrt_grad" if backward else "op=log"):
            static(y, x=X[:1] * 0)
    finally:
        paddle.set_flags({"FLAGS_check_nan_inf": False})
