"""Operators called by name: state, randomness and effects, which no table can record."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import _C_ops, _legacy_C_ops


def test_print_prints(capsys):
    x = paddle.to_tensor([1.5, 2, 3])
    y = _C_ops.print(x, -1, "here", 2, False, False, True, False, False, "FORWARD", True)
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], lines[2:]) == ("  - message: here", ["  - shape: [3]", "  - data: [1.5 2]"])
    assert y.tolist() == x.tolist()


def test_an_extra_output_is_recorded_only_if_it_is_named(static):
    x, block = paddle.static.data("x", [-1, 3]), paddle.static.default_main_program().global_block()
    y, mean = block.create_var(name="y"), block.create_var(name="mean")
    block.append_op("layer_norm", {"X": x}, {"Y": y})
    assert len(block.nodes) == 1
    assert block.append_op("layer_norm", {"X": x}, {"Y": y, "Mean": mean}).type == "layer_norm"
    (means,) = paddle.static.Executor().run(feed={"x": np.float32([[1, 2, 6]])}, fetch_list=[mean])
    assert means.tolist() == [3]


def test_the_mask_of_dropout_is_the_one_that_was_applied():
    x = paddle.to_tensor(np.float32([0, 1, 2, 3] * 200))
    y, mask = _legacy_C_ops.dropout(x, "dropout_prob", 0.25)
    assert y.tolist() == (x * mask.astype("float32")).tolist()
    assert 120 < int(mask[::4].astype("int64").sum()) < 180


def test_a_step_keeps_its_inputs_unless_they_are_its_outputs():
    param, grad, rate, out = (
        paddle.ones([2]),
        paddle.ones([2]),
        paddle.full([1], 0.25),
        paddle.Tensor(),
    )
    _legacy_C_ops.sgd(param, rate, grad, None, out, None)
    assert (param.tolist(), out.tolist()) == ([1, 1], [0.75, 0.75])
    _legacy_C_ops.sgd(param, rate, grad, None, param, None)
    assert param.tolist() == [0.75, 0.75]


def test_a_step_moves_the_master_and_rounds_it_into_the_parameter():
    param, master, rate = paddle.ones([1], "float16"), paddle.ones([1]), paddle.full([1], 1e-4)
    for _ in range(5):
        _C_ops.sgd_(param, rate, paddle.ones([1], "float16"), master, True)
    assert (float(master), float(param)) == (pytest.approx(0.9995), np.float16(0.9995))


def test_an_appended_step_trains_a_program(static):
    block = paddle.static.default_main_program().global_block()
    weight, velocity, rate = (
        paddle.static.create_global_var([1], value, "float32", True) for value in (1, 0, 0.1)
    )
    state = {"Param": weight, "Grad": weight * 2, "Velocity": velocity, "LearningRate": rate}
    block.append_op("momentum", state, {"ParamOut": weight, "VelocityOut": velocity}, {"mu": 0.5})
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    steps = [executor.run(fetch_list=[weight])[0].item() for _ in range(2)]
    assert steps == pytest.approx([0.8, 0.54])


@pytest.mark.parametrize(("lazy", "moved"), [(True, [False, True]), (False, [True, True])])
def test_lazy_adam_leaves_the_rows_that_were_not_looked_up(lazy, moved):
    table = paddle.nn.Embedding(2, 1, sparse=True)
    table(paddle.to_tensor([1])).sum().backward()
    weight, before = table.weight, table.weight.numpy()
    moments, powers = [paddle.ones([2, 1]) for _ in "12"], [paddle.full([1], 0.5) for _ in "12"]
    state = weight, weight.grad, paddle.ones([1]), *moments, None, *powers
    _C_ops.adam_(*state, None, None, 0.9, 0.9, 1e-8, lazy)
    assert (weight.numpy() != before).ravel().tolist() == moved


def test_fused_adam_is_adamw_for_each_parameter():
    def state():
        return [paddle.full(shape, 0.5) for shape in ([2], [2], [2], [1], [1])]

    grad, rate, rules = paddle.to_tensor([1.0, -2]), paddle.full([1], 0.1), (0.8, 0.9, 1e-3)
    p, m, v, *powers = alone = state()
    _C_ops.adamw_(p, grad, rate, m, v, None, *powers, None, None, *rules, 1.0, 0.2, True)
    p, m, v, *powers = fused = [[x] for x in state()]
    _C_ops.fused_adam_(p, [grad], rate, m, v, None, *powers, None, None, *rules, 64, 0.2, True)
    assert [x.tolist() for (x,) in fused] == [x.tolist() for x in alone]


def test_seeded_operators_repeat_and_give_the_next_seed():
    x, seed = paddle.arange(24.0).reshape([2, 3, 4]), paddle.to_tensor([7])
    (shuffled, order, following), again = (_C_ops.shuffle_batch(x, seed, 0) for _ in "12")
    assert shuffled.reshape([6, 4])[order].tolist() == x.reshape([6, 4]).tolist()
    assert order.tolist() == again[1].tolist() != list(range(6))
    assert int(following) != 7
    window, _ = _legacy_C_ops.random_crop(x, seed, "shape", [2, 2])
    assert (window - window[:, :1, :1]).tolist() == [[[0, 1], [4, 5]]] * 2


def test_a_program_declares_and_stores_variables_by_name(static):
    x = _C_ops.data("x", [2], paddle.float32, paddle.CPUPlace())
    _C_ops.set_persistable_value(x * 2, "twice")
    paddle.static.Executor().run(feed={"x": np.float32([1, 2])})
    stored = paddle.static.global_scope().find_var("twice").get_tensor()
    assert np.array(stored).tolist() == [2, 4]


def test_arrays_are_sliced_and_added(static):
    array = paddle.tensor.create_array("float32", [paddle.full([1], n) for n in (1.0, 2.0, 4.0)])
    total = _C_ops.add_n_array([array, _C_ops.slice_array(array, [1], [3])])
    joined, _ = _C_ops.array_to_tensor(total, 0, False)
    assert paddle.static.Executor().run(fetch_list=[joined])[0].tolist() == [3, 6, 4]


def test_paddle_2_has_no_slot_for_amsgrad(paddle_version):
    paddle_version("2.6")
    param, grad, rate, *moments = (
        paddle.full([1], x) for x in (1.0, 2.0, 0.5, 0.0, 0.0, 0.9, 0.999)
    )
    results = paddle._C_ops.adam_(param, grad, rate, *moments, None, None, 0.9, 0.999, 1e-8)
    assert len(results) == 6 and param.item() == pytest.approx(0.5, rel=1e-4)


def test_an_empty_tensor_takes_any_result_in_place():
    tensor = paddle.Tensor()
    paddle._C_ops.assign_value_(tensor, [2], paddle.int64, [3, 4], paddle.CPUPlace())
    assert tensor.tolist() == [3, 4]


def test_positions_start_again_in_each_sequence(paddle_version, static):
    paddle_version("2.6")
    rows, block = np.zeros([3, 4], "float32"), paddle.static.default_main_program().global_block()
    x, y = paddle.static.data("x", [-1, 4], lod_level=1), block.create_var(name="y")
    block.append_op("add_position_encoding", {"X": x}, {"Out": y})
    feed = {"x": paddle.base.create_lod_tensor(rows, [[2, 1]], paddle.CPUPlace())}
    (encoded,) = paddle.static.Executor().run(feed=feed, fetch_list=[y], return_numpy=False)
    np.testing.assert_allclose(np.array(encoded)[:, 0], np.sin([0, 1, 0]), rtol=1e-6)


def test_a_mean_of_messages_counts_them_beside_an_operand_named_y():
    x, edges = paddle.ones([2, 1]), paddle.to_tensor([1, 1])
    _, counts = _legacy_C_ops.graph_send_ue_recv(x, x, edges, edges, None, "reduce_op", "MEAN")
    assert counts.tolist() == [0, 2]
