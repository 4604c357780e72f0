"""What is derived from the kernels' traits and the operators' records."""

import typing

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import _C_ops, _legacy_C_ops, amp
from paddleshim._core import autocast
from paddleshim._core.kernel import Kernel
from paddleshim._ops.builders import _BUILDERS, all_kernels
from paddleshim._ops.schema import LEGACY_SCHEMAS, SCHEMAS
from paddleshim.base.framework import OpProtoHolder
from paddleshim.distributed.auto_parallel import _dispatch, _rules


def test_traits_have_known_values():
    hints = typing.get_type_hints(Kernel)
    rules = {"", "itself", "items", *_rules.RULES, *_dispatch._SPECIAL}
    for kernel in all_kernels().values():
        for trait in ("amp", "refuses"):
            allowed = typing.get_args(typing.get_args(hints[trait])[0])
            assert getattr(kernel, trait) in (None, *allowed), kernel.name
        assert kernel.shards in rules, kernel.name
        assert SCHEMAS.keys() >= set(kernel.stands_for.split()), kernel.name


def test_every_record_can_be_built_and_names_its_own_slots():
    for name, schema in SCHEMAS.items():
        assert name in _BUILDERS or (schema.kernel or name) in all_kernels(), name
        assert schema.overwritten().keys() <= {slot.name for slot in schema.inputs}, name
        slots = {slot.legacy for slot in (*schema.legacy_inputs(), *schema.outputs)}
        assert slots >= set(schema.legacy_call.split()) - {"->"}, name


def test_every_record_is_served():
    assert all(callable(getattr(_C_ops, name)) for name in SCHEMAS)
    assert all(callable(getattr(_legacy_C_ops, name)) for name in LEGACY_SCHEMAS)
    assert OpProtoHolder.instance().op_proto_map.keys() == LEGACY_SCHEMAS.keys()
    assert not hasattr(_C_ops, "unheard_of")
    assert not hasattr(_C_ops, "split_")


def test_a_proto_describes_slots_and_attributes():
    proto = OpProtoHolder.instance().get_op_proto("concat")
    slots = [(slot.name, slot.duplicable, slot.dispensable) for slot in proto.inputs]
    assert slots == [("X", True, False), ("AxisTensor", False, True)]
    assert [(attribute.name, attribute.type) for attribute in proto.attrs] == [("axis", 0)]
    with pytest.raises(ValueError, match="unheard_of"):
        OpProtoHolder.instance().get_op_proto("unheard_of")


def test_in_place_forms_write_the_input_that_the_record_names():
    x, y = paddle.ones([2]), paddle.zeros([2])
    assert _C_ops.scale_(x, 2.0, 1.0, True) is x
    assert _C_ops.where_(paddle.to_tensor([True, False]), x, y) is x
    assert _C_ops.add_(x, x).tolist() == [6, 0]
    assert _legacy_C_ops.reshape2_(x, None, "shape", [2, 1])[0] is x
    assert x.tolist() == [[6], [0]]


def test_a_parameter_is_filled_in_place_if_the_result_fits():
    weight = paddle.create_parameter([2], "float32")
    assert _C_ops.full_(weight, [2], 3.0, weight.dtype, paddle.CPUPlace()) is weight
    with pytest.raises(ValueError, match="cannot take"):
        _C_ops.full_(weight, [1], 4.0, weight.dtype, paddle.CPUPlace())
    assert weight.tolist() == [3, 3]


def test_batch_norm_returns_the_statistics_that_it_updated():
    x, mean, variance = paddle.to_tensor([[1.0], [3.0]]), paddle.zeros([1]), paddle.ones([1])
    options = False, 0.5, 0.0, "NCHW", False, False
    y, mean_out, *others = _C_ops.batch_norm(x, mean, variance, None, None, *options)
    assert (y.tolist(), mean.tolist(), len(others)) == ([[-1], [1]], [1], 4)
    assert mean_out is mean


def test_legacy_operators_fill_the_tensors_given_for_outputs():
    x, out, parts = paddle.ones([1, 2]), paddle.Tensor(), [paddle.Tensor(), paddle.Tensor()]
    _legacy_C_ops.concat([x, x * 2], out, "axis", 1)
    _legacy_C_ops.split(out, parts, "num", 2, "axis", 1)
    assert [part.tolist() for part in parts] == [[[1, 1]], [[2, 2]]]


def test_surplus_arguments_are_refused():
    x = paddle.ones([2])
    with pytest.raises(TypeError, match=r"takes the arguments \(x, axis\)"):
        _C_ops.softmax(x, 0, 1)


@pytest.mark.parametrize(
    ("names", "function"),
    [
        ("hardswish hard_swish", paddle.nn.functional.hardswish),
        ("hardtanh brelu", paddle.nn.functional.hardtanh),
        ("flatten flatten_contiguous_range flatten2", paddle.flatten),
        ("remainder elementwise_mod", lambda x: x % x),
        ("add_n sum", lambda x: paddle.add_n([x, x])),
    ],
)
def test_lists_take_every_name_of_an_operator(monkeypatch, names, function):
    monkeypatch.setattr(autocast, "accelerated", lambda: True)
    x = paddle.to_tensor(np.float32([[1, 2]]))
    for name in names.split():
        with amp.auto_cast(custom_white_list=[name]):
            assert function(x).dtype == paddle.float16, name


def test_the_tensor_checker_takes_legacy_names():
    x = paddle.to_tensor([float("nan")])
    config = amp.debugging.TensorCheckerConfig(True, checked_op_list=["hard_swish"])
    amp.debugging.enable_tensor_checker(config)
    try:
        paddle.exp(x)
        with pytest.raises(RuntimeError, match="NaN"):
            paddle.nn.functional.hardswish(x)
    finally:
        amp.debugging.disable_tensor_checker()
