"""The calls that are written out for each signature do what the general ones do."""

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim._core.kernel import KERNELS
from paddleshim._core.public import public


@public(aliases={"second": "b"})
def given(x, a=1, b=2, name=None, *, c=3):
    return x, a, b, name, c


@pytest.mark.parametrize(
    ("args", "kwargs", "want"),
    [
        ((0,), {}, (0, 1, 2, None, 3)),
        ((), {"x": 0, "b": None}, (0, 1, None, None, 3)),
        ((0, 4, 5, "n"), {}, (0, 4, 5, "n", 3)),
        ((0,), {"b": 5, "c": 6}, (0, 1, 5, None, 6)),
        ((), {"input": 0, "a": 4, "second": 5, "name": "n"}, (0, 4, 5, "n", 3)),
    ],
)
def test_arguments_arrive(args, kwargs, want):
    assert given(*args, **kwargs) == want


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {"a": 4}, "missing 1 required positional argument: 'x'"),
        ((0, 1, 2, 3, 4), {}, "5 were given"),
        ((0,), {"x": 0}, "multiple values for argument 'x'"),
        ((0,), {"d": 0}, "unexpected keyword argument 'd'"),
        ((0,), {"b": 1, "second": 2}, "both 'b' and its alias 'second'"),
    ],
)
def test_bad_calls_are_refused_by_name(args, kwargs, message):
    with pytest.raises(TypeError, match=message):
        given(*args, **kwargs)


def test_a_list_may_be_a_keyword_or_spread_out():
    x = paddle.ones([2, 3])
    assert x.reshape(shape=[3, 2]).shape == x.reshape(3, 2).shape == [3, 2]
    assert x.transpose(perm=(1, 0)).shape == x.transpose(dim0=0, dim1=1).shape == [3, 2]


@pytest.mark.parametrize("name", [name for name, kernel in KERNELS.items() if kernel.uncast])
def test_torchs_autocast_has_no_rule_for_an_uncast_kernel(name):
    operands = [torch.ones(2)] * len(KERNELS[name].parameters)
    with torch.profiler.profile() as seen:
        KERNELS[name].function(*operands)
    called = {event.name for event in seen.events() if event.name.startswith("aten::")}
    ruled = {
        operator.partition(".")[0]
        for key in ("AutocastCPU", "AutocastCUDA")
        for operator in torch._C._dispatch_get_registrations_for_dispatch_key(key)
    }
    assert "aten::mm" in ruled
    assert called and called.isdisjoint(ruled)


def test_an_operand_that_is_no_tensor_or_of_another_dtype():
    x = paddle.to_tensor([2.0])
    assert [y.item() for y in (1 - x, x / 4, x * np.float32([3]))] == [-1, 0.5, 6]
    assert (x + x.astype("float64")).dtype == paddle.float64


def test_a_name_by_position_names_the_variable(static):
    x = paddle.static.data("x", [2])
    assert paddle.add(x, x, "total").name.startswith("total")
