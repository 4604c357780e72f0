"""What Paddle's own test support modules and hand-written layers rely on."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import base
from paddleshim.autograd import ir_backward
from paddleshim.autograd.backward_utils import ValueDict, ValueSet
from paddleshim.common_ops_import import LayerHelper
from paddleshim.jit.dy2static.utils import parse_arg_and_kwargs


def run(fetch, program=None, **feed):
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    return executor.run(program, {k: np.float32(v) for k, v in feed.items()}, fetch)


def test_collections_of_variables_record_no_comparison(static):
    x, y = (paddle.static.data(name, [2]) for name in "xy")
    mapping, members = ValueDict([(x, 1)], default_factory=list), ValueSet([x, y, x])
    mapping[y].append(2)
    assert list(mapping.values()) == [1, [2]]
    assert [v.name for v in members & ValueSet([y])] == ["y"]
    assert not paddle.static.default_main_program().global_block().nodes


def test_a_cloned_program_takes_gradients_of_its_own(static):
    x = paddle.static.data("x", [2])
    x.stop_gradient = False
    square = x * x
    y = square * x
    program, pairs = base.libpaddle.pir.clone_program(paddle.static.default_main_program())
    twin = ValueDict(zip(*pairs, strict=True))
    with paddle.static.program_guard(program):
        whole = ir_backward.grad(twin[y], twin[x])
        cut = ir_backward.grad(twin[y], twin[x], no_grad_vars=twin[square])
    np.testing.assert_allclose(run(whole + cut, program, x=[1, 2]), [[3, 12], [1, 4]])
    assert len(paddle.static.default_main_program().global_block().nodes) == 2


def dense(input, act=None, bias_attr=None):
    helper = LayerHelper("dense", **locals())
    ones = paddle.nn.initializer.Constant(1.0)
    weight = helper.create_parameter(helper.param_attr, [2, 3], helper.input_dtype(), False, ones)
    out = helper.create_variable_for_type_inference(input.dtype)
    helper.append_op(type="matmul_v2", inputs={"X": input, "Y": weight}, outputs={"Out": out})
    return helper.append_activation(helper.append_bias_op(out))


OPTIONS = {"act": "relu", "bias_attr": paddle.nn.initializer.Constant(0.5)}
ROWS, ANSWER = [[1.0, 2.0], [-1.0, -2.0]], [[3.5] * 3, [0] * 3]


def test_a_hand_written_layer_runs_eagerly():
    x = paddle.to_tensor(ROWS, stop_gradient=False)
    y = dense(x, **OPTIONS)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == (ANSWER, [[3, 3], [0, 0]])


def test_a_hand_written_layer_is_recorded(static):
    assert run([dense(paddle.static.data("x", [-1, 2]), **OPTIONS)], x=ROWS)[0].tolist() == ANSWER


def test_the_kernel_harness_is_refused():
    with pytest.raises(NotImplementedError, match="C\\+\\+ kernels"):
        base.op.Operator("scale")


def test_flags_by_subscript():
    flags = base.core.globals()
    flags["FLAGS_call_stack_level"] = 2
    assert paddle.get_flags("FLAGS_call_stack_level") == {"FLAGS_call_stack_level": 2}
    flags["FLAGS_call_stack_level"] = 1
    assert flags.get("FLAGS_unheard_of", 3) == 3


def test_parse_arg_and_kwargs():
    assert parse_arg_and_kwargs(lambda self, x, y=1, *z, w=2: 0) == (["x", "y"], {"y": 1})


def test_a_feed_marked_persistable_still_shows_as_a_feed(static):
    x = paddle.static.data("x", [2])
    x.persistable = True
    assert x.get_defining_op().attrs()["name"] == "x"


def test_the_program_seed_fixes_initializers(static, monkeypatch):
    monkeypatch.setattr(type(base.framework.defaults), "seed", 0)
    paddle.framework.random._manual_program_seed(7)

    def weights():
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            weight = paddle.nn.Linear(2, 2).weight
            run([])
            return np.array(paddle.framework.io_utils.get_value(weight)).tolist()

    assert weights() == weights()


def test_the_prim_switches_are_the_flags():
    base.core._set_prim_all_enabled(True)
    base.core._set_prim_forward_enabled(False)
    assert paddle.get_flags("FLAGS_prim_backward") == {"FLAGS_prim_backward": True}
    assert not base.core._is_all_prim_enabled()
    base.core._set_prim_all_enabled(False)


def test_the_tracer_reports_the_amp_level(monkeypatch):
    monkeypatch.setattr("paddleshim._core.autocast.accelerated", lambda: True)
    tracer = base.framework._dygraph_tracer()
    with paddle.amp.auto_cast(level="O2", dtype="bfloat16"):
        assert tracer._amp_level is base.core.AmpLevel.O2
    assert tracer._amp_level is base.core.AmpLevel.O0
