import gc
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddleshim as paddle
from paddleshim import nn
from paddleshim.static import Program, data, program_guard

ONES = np.ones((2, 3), "float32")


def parameter(values):
    initializer = nn.initializer.Assign(np.array(values, "float32"))
    return paddle.create_parameter(np.shape(values), "float32", default_initializer=initializer)


def test_unknown_sizes_vary_between_runs(static):
    x = data("x", [None, 3])
    y = (x * 2).reshape([-1]).sum()
    assert (x.shape, y.shape) == ([-1, 3], [])
    assert [static(y, x=np.ones((n, 3), "float32")) for n in (1, 2, 7)] == [6, 12, 42]


@pytest.mark.parametrize(
    ("feed", "error", "message"),
    [
        ({}, KeyError, r"lacks 'x' \(float32\[-1, 3\]\)"),
        ({"X": ONES}, ValueError, r"lacks 'x'.*\['X'\]"),
        ({"x": ONES.T}, ValueError, r"'x'.*\[-1, 3\].*\[3, 2\]"),
        ({"x": ONES[None]}, ValueError, r"'x'.*dimensions = 2"),
        ({"x": ONES.astype("float64")}, ValueError, "'x' must be 'float32'.*'float64'"),
        ({"x": "text"}, TypeError, "'x' must be an array of float32"),
    ],
)
def test_a_bad_feed_is_named(paddle_version, static, feed, error, message):
    paddle_version("2.6")
    with pytest.raises(error, match=message):
        static(data("x", [None, 3]) + 1, **feed)


def test_a_spare_feed_warns(static):
    with pytest.warns(UserWarning, match="spare"):
        assert static(data("x", [2, 3]).sum(), x=ONES, spare=ONES) == 6


def test_a_failed_run_points_to_the_recording_line(static):
    x, y = data("x", [None]), data("y", [None])
    total = x + y  # the line at fault
    with pytest.raises(ValueError, match=r"(?s)test_executor\.py.*the line at fault"):
        static(total, x=ONES[0], y=ONES[:, 0])


def test_parameters_need_the_startup_program(static):
    y = nn.Linear(3, 1)(data("x", [2, 3]))
    with pytest.raises(RuntimeError, match=r"linear_0\.[wb]_0 has no value.*startup program"):
        paddle.static.Executor().run(feed={"x": ONES}, fetch_list=[y])


def test_fetch_by_name_and_gradient_name(static):
    x = data("x", [2, 3])
    x.stop_gradient = False
    hidden = x * 3
    paddle.static.append_backward((hidden * hidden).sum())
    got = static([hidden.name, "x@GRAD", hidden.name + "@GRAD"], x=ONES)
    assert_array_equal(got, [3 * ONES, 18 * ONES, 6 * ONES])
    with pytest.raises(ValueError, match="nothing"):
        static("nothing", x=ONES)


def test_an_edit_is_seen_by_the_next_run(static):
    y = data("x", [2, 3]) * 2
    assert_array_equal(static(y, x=ONES), 2 * ONES)
    y[0] = 7
    assert_array_equal(static(y, x=ONES), [[7] * 3, [2] * 3])


def test_neither_feeds_nor_fetches_share_memory_with_state(static):
    state = paddle.static.create_global_var([2, 3], 0.0, "float32", persistable=True)
    state._receive(data("x", [2, 3]))
    fed = ONES.copy()
    static(state, x=fed)[:] = 5
    fed[:] = 9
    assert_array_equal(paddle.static.global_scope().find_var(state.name).get_tensor(), ONES)


def test_a_view_of_a_parameter_is_fetched_as_before_the_update(static):
    w = parameter([1.0, 2.0])
    view = w.reshape([2, 1])
    paddle.optimizer.SGD(1.0).minimize(view.sum())
    before, after = static([view, w])
    assert (before.tolist(), after.tolist()) == ([[1], [2]], [0, 1])


def test_a_second_optimiser_differentiates_the_old_parameters(static):
    a, b = parameter([2.0]), parameter([3.0])
    first, second = (a * b).sum(), (a * a * b).sum()
    paddle.optimizer.SGD(1.0).minimize(first, parameters=[a])
    paddle.optimizer.SGD(1.0).minimize(second, parameters=[b])
    assert_allclose(static([a, b]), [[2 - 3], [3 - 4]])


@pytest.mark.parametrize("use_prune", [False, True])
@pytest.mark.parametrize("legacy", [False, True])
def test_every_update_runs_unless_some_are_fetched(static, use_prune, legacy):
    paddle.static.default_main_program().legacy = legacy
    a, b = parameter([1.0]), parameter([1.0])
    loss = a.sum()
    update = paddle.optimizer.SGD(1.0).minimize(loss)
    paddle.optimizer.SGD(1.0).minimize(b.sum())
    run = paddle.static.Executor().run
    run(paddle.static.default_startup_program())
    assert run(fetch_list=[loss], use_prune=use_prune) == [1]
    assert run(fetch_list=[loss, update], use_prune=use_prune) == [0]
    assert run(fetch_list=[a, update[0]], use_prune=use_prune) == [-2]
    assert np.array(b.get_value()) == 0


def test_scopes_keep_state_apart(static):
    counter = paddle.static.create_global_var([1], 0, "int64", persistable=True)
    paddle.increment(counter)
    assert static(counter) == 1
    scope = paddle.static.Scope()
    scope.var(counter.name).get_tensor().set(np.array([40]), paddle.CPUPlace())
    with paddle.static.scope_guard(scope):
        assert static(counter) == 41
    assert static(counter) == 2


def test_a_test_clone_evaluates_and_does_not_train(static):
    x = data("x", [2, 3])
    norm = nn.BatchNorm1D(3)
    y = nn.functional.dropout(norm(x), 0.5)
    paddle.optimizer.SGD(1.0).minimize(y.sum())
    test = paddle.static.default_main_program().clone(for_test=True)
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    for _ in range(2):
        got, mean, bias = executor.run(test, {"x": ONES}, [y, norm._mean, norm.bias])
        assert_allclose(got, ONES, rtol=1e-4)
        assert not mean.any() and not bias.any()


def test_programs_share_a_layer(static):
    layer = nn.Linear(3, 1)
    first = static(layer(data("x", [2, 3])), x=ONES)
    with program_guard(Program()):
        assert_array_equal(static(layer(data("other", [2, 3])), other=ONES), first)


def test_a_variable_of_another_program_is_refused(static):
    x = data("x", [1])
    with program_guard(Program()), pytest.raises(ValueError, match="another Program"):
        x + 1


def test_a_variable_has_no_truth_value(static):
    with pytest.raises(TypeError, match=r"(?s)static Variable.*test_executor\.py"):
        bool(data("x", [1]) > 0)


def test_an_eager_layer_trains_in_a_program():
    layer = nn.Linear(3, 1, bias_attr=False)
    before = layer.weight.numpy()
    paddle.enable_static()
    paddle.optimizer.SGD(1.0).minimize(layer(data("x", [2, 3])).sum())
    paddle.static.Executor().run(paddle.static.default_startup_program())
    paddle.static.Executor().run(feed={"x": ONES})
    assert_allclose(layer.weight.numpy(), before - 2, rtol=1e-6)


def test_thirty_thousand_operators_with_their_gradient(static):
    limit = sys.getrecursionlimit()
    x = y = data("x", [2], "float64")
    x.stop_gradient = False
    for _ in range(15_000):
        y = y * 1.0001 + 0.0
    (grad,) = paddle.static.gradients(y, x)
    assert_allclose(static(grad, x=np.ones(2)), 1.0001**15_000)
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(("strategy", "factor"), [("CoeffNumDevice", 0.5), ("One", 1)])
def test_data_parallel_splits_the_batch(static, strategy, factor):
    w = parameter([1.0])
    loss = (data("x", [None]) * w).sum()
    paddle.optimizer.SGD(1.0).minimize(loss)
    build = paddle.static.BuildStrategy()
    build.gradient_scale_strategy = getattr(build.GradientScaleStrategy, strategy)
    program = paddle.static.CompiledProgram(paddle.static.default_main_program())
    program.with_data_parallel(loss.name, build, places=paddle.static.cpu_places(2))
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    losses, weights = executor.run(program, {"x": np.arange(4, dtype="float32")}, [loss, w])
    assert (losses.tolist(), weights.tolist()) == ([1, 5], [1 - 6 * factor] * 2)


def test_name_scopes_nest_and_number(static):
    x = data("x", [1])
    for _ in range(2):
        with paddle.static.name_scope("a"), paddle.static.name_scope("b"):
            x = x + 1
    nodes = paddle.static.default_main_program().global_block().nodes
    assert [node.name_scope for node in nodes] == ["/a/b/", "/a_1/b/"]


def test_single_elements_of_a_dense_tensor():
    tensor = paddle.base.DenseTensor()
    tensor.set(np.zeros((2, 2), "float32"))
    tensor._set_float_element(2, np.float32(5))
    assert (tensor._get_float_element(2), np.array(tensor).tolist()) == (5, [[0, 0], [5, 0]])


def test_a_run_leaves_nothing_for_the_garbage_collector(static):
    x = paddle.static.data("x", [3])
    x.stop_gradient = False
    (slope,) = paddle.static.gradients(paddle.tanh(x), x)
    feed = np.ones(3, "float32")
    static(slope, x=feed)
    gc.collect()
    static(slope, x=feed)
    assert gc.collect() == 0


def test_state_keeps_what_it_is_fed(static):
    w, x = parameter([1.0]), data("x", [1])
    x.persistable, y = True, w * x
    run = paddle.static.Executor().run
    run(paddle.static.default_startup_program())
    assert run(feed={w.name: np.float32([5]), "x": np.float32([2])}, fetch_list=[y]) == [10]
    assert run(fetch_list=[y]) == [10]
