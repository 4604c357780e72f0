"""`paddle.base`: what its adapters do beyond renaming."""

import inspect

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import base
from paddleshim.base.data_feeder import check_variable_and_dtype, convert_dtype


def test_dygraph_guard_is_eager_with_fresh_names(static):
    outer = base.default_main_program()
    for _ in range(2):
        with base.dygraph.guard(base.CPUPlace()):
            assert paddle.nn.Linear(1, 1).weight.name == "linear_0.w_0"
            x = base.dygraph.to_variable(np.arange(2.0), name="x")
            assert isinstance(x, base.core.eager.Tensor)
            assert ((x + 1).tolist(), x.dtype, x.name) == ([1, 2], paddle.float64, "x")
    assert not base.in_dygraph_mode()
    assert base.default_main_program() is outer


def test_functions_for_one_mode():
    recorded = base.dygraph.base.switch_to_static_graph(base.framework.static_only(paddle.ones))
    assert base.Executor().run(fetch_list=recorded([2]))[0].tolist() == [1, 1]
    assert base.in_dygraph_mode()
    with pytest.raises(AssertionError, match="enable_static"):
        base.framework.static_only(paddle.ones)([2])


def test_dtypes_and_their_checks(static):
    given = (base.core.VarDesc.VarType.BF16, base.libpaddle.DataType.INT32, np.float64)
    assert [convert_dtype(dtype) for dtype in given] == ["uint16", "int32", "float64"]
    with pytest.raises(TypeError, match="but is int64"):
        check_variable_and_dtype(paddle.ones([1], "int64"), "x", ["float32"], "op")


def test_wrap_decorator_keeps_the_signature():
    doubled = base.wrapped_decorator.wrap_decorator(lambda f: lambda *args: 2 * f(*args))
    function = doubled(lambda a, b=1: a + b)
    assert (function(2), str(inspect.signature(function))) == (6, "(a, b=1)")
