"""Finding NaN and infinity."""

import csv

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.amp import debugging
from paddleshim.amp.debugging import DebugMode, TensorCheckerConfig


@pytest.fixture(autouse=True)
def checker_off():
    flags = paddle.get_flags(["FLAGS_check_nan_inf_level", "FLAGS_cudnn_deterministic"])
    TensorCheckerConfig.current_step_id = 0
    yield
    debugging.disable_tensor_checker()
    paddle.set_flags(flags)


def leaf(*values):
    return paddle.to_tensor(values, stop_gradient=False)


def test_one_tensor(capsys):
    x = leaf(1, 0, 3, np.nan, np.inf)
    counts, figures = debugging.check_numerics(x, "op", "x", DebugMode.CHECK_NAN_INF)
    np.testing.assert_array_equal(counts, [1, 1, 1])
    np.testing.assert_array_equal(figures, [np.inf, 0, np.nan])
    assert "op=op, tensor=x, dtype=fp32], numel=5, num_nan=1" in capsys.readouterr().out
    debugging.check_numerics(x[:3], "op", "x", DebugMode.CHECK_ALL_FOR_OVERFLOW)
    debugging.check_numerics(x[:3] * 1e5, "op", "big", DebugMode.CHECK_ALL_FOR_OVERFLOW)
    assert capsys.readouterr().out.count("[PRECISION]") == 1


def test_a_check_in_a_program_runs_though_nothing_fetches_it(static):
    x = paddle.static.data("x", [1])
    debugging.check_numerics(x.log(), "log", "y")
    with pytest.raises(RuntimeError, match="op=log, tensor=y"):
        static(x, x=np.zeros(1, "float32"))


def test_the_flag_stops_at_the_operator_or_the_gradient_at_fault():
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    with pytest.raises(RuntimeError, match="op=log,"):
        leaf(0.0).log()
    y = (leaf(0.0) * 2).sqrt() + 1
    with pytest.raises(RuntimeError, match="op=sqrt_grad,"):
        y.backward()


def test_lists_and_steps_choose_what_is_checked():
    config = TensorCheckerConfig(True, checked_op_list=["elementwise_div"], debug_step=[1, 2])
    failed = []
    for step in range(3):
        debugging.enable_tensor_checker(config)
        leaf(0.0).log()
        try:
            leaf(1.0) / leaf(0.0)
        except RuntimeError:
            failed.append(step)
    assert failed == [1]


def test_a_decorated_layer_checks_only_itself():
    class Root(paddle.nn.Layer):
        @debugging.check_layer_numerics
        def forward(self, x):
            return x.sqrt()

    y = Root()(paddle.zeros([1]))
    assert y.log().isinf()
    with pytest.raises(RuntimeError, match="op=sqrt_grad,"):
        y.backward()


def test_two_runs_are_compared(tmp_path):
    for dtype in ("float32", "float16"):
        x = leaf(12.0).astype(dtype)
        debugging.enable_tensor_checker(
            TensorCheckerConfig(True, DebugMode.CHECK_ALL, tmp_path / dtype)
        )
        x.abs().exp()
        debugging.disable_tensor_checker()
    debugging.compare_accuracy(tmp_path / "float32", tmp_path / "float16", tmp_path / "table.csv")
    rows = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert [(row["op"], row["agree"]) for row in rows] == [("abs", "True"), ("exp", "False")]


def test_calls_are_counted_by_dtype(capsys):
    x, half = paddle.ones([1]), paddle.ones([1], "float16")
    with debugging.collect_operator_stats():
        x.exp().exp(), half.exp()
    assert "exp|1|0|2|0" in capsys.readouterr().out.replace(" ", "")
