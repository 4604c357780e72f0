"""What PIR lets a script ask of a program and its values."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.autograd.ir_backward import calc_gradient_helper


def test_parameters_and_uses(static):
    x = paddle.static.data("x", [2, 3])
    layer = paddle.nn.Linear(3, 2)
    y = layer(x).tanh()
    main, other = paddle.static.default_main_program(), paddle.static.Program()
    other.set_parameters_from(main)
    assert list(other.get_all_parameter_values()) == ["linear_0.w_0", "linear_0.b_0"]
    assert main.get_parameter_value_by_name("linear_0.w_0").is_parameter
    assert main.get_output_value_by_name("x") is x
    assert main.get_value_by_op_id([y.get_defining_op().id()])[0].is_same(y)
    assert [op.name() for op in x.all_used_ops()] == ["pd_op.matmul"]
    assert (x.has_one_use(), x.use_empty(), y.use_empty()) == (True, False, True)


def test_set_is_test_attr_stops_dropout(static):
    y = paddle.nn.functional.dropout(paddle.ones([50]))
    assert static(y).min() == 0
    paddle.static.default_main_program().set_is_test_attr()
    assert static(y).tolist() == [1] * 50


def test_a_program_is_appended_to_another(static):
    source, mapping = paddle.static.Program(), paddle.pir.IrMapping()
    with paddle.static.program_guard(source):
        inner = paddle.static.data("inner", [2])
        result = inner * paddle.static.data("x", [2]) + 1
    mapping.add(inner, paddle.static.data("x", [2]) * 10)
    source.copy_to_block(mapping, paddle.static.default_main_program().global_block())
    assert static(mapping.look_up(result), x=np.float32([1, 2])).tolist() == [11, 41]


def test_gradients_by_input(static):
    x, unused = paddle.static.data("x", [2]), paddle.static.data("unused", [2])
    x.stop_gradient = unused.stop_gradient = False
    found = calc_gradient_helper(x * x, [x, unused])
    assert found[unused] == []
    assert static(found[x][0][0], x=np.float32([1, 2])).tolist() == [2, 4]


def test_check_shape(static):
    paddle.check_shape([2, paddle.ones([1], "int32")], "zeros")
    for shape in (2, [2.0], paddle.ones([2])):
        with pytest.raises(TypeError, match="zeros"):
            paddle.check_shape(shape, "zeros")


def test_the_gradient_of_a_linear_step_does_not_depend_on_its_operand(static):
    x, seed = (paddle.static.data(name, [2]) for name in ("x", "seed"))
    x.stop_gradient = seed.stop_gradient = False
    linear, cubic = (paddle.static.gradients(y, x, seed)[0] for y in (x.flip(0) * 2, (x * 2) ** 3))
    assert paddle.static.gradients(linear, [x, seed])[0] is None
    curvature = paddle.static.gradients(cubic, x)[0]
    assert static(curvature, x=np.float32([1, 2]), seed=np.float32([1, 1])).tolist() == [48, 96]


@pytest.mark.parametrize(
    ("function", "dtype"), [(paddle.logit, "bool"), (paddle.var, "int32"), (paddle.exp, "int8")]
)
def test_dtypes_that_paddle_has_no_kernel_for_are_refused(static, function, dtype):
    with pytest.raises(TypeError, match=f"takes no {dtype}"):
        function(paddle.static.data("x", [2], dtype))


def test_item_pop_and_numpy_likes(static):
    x = paddle.static.data("x", [2, 2])
    array = paddle.tensor.create_array("float32", [x, x * 2])
    fetches = [array.pop().item(1, 0), x.item(1), paddle.tensor.array_length(array)]
    assert static(fetches, x=np.float32([[1, 2], [3, 4]])) == [6, 2, 1]
    assert np.ones_like(x).shape == (2, 2)
    with pytest.raises(TypeError, match="no value"):
        np.dot(x, np.ones(2))


def test_assert_stops_a_run(static):
    x = paddle.static.data("x", [3])
    paddle.static.nn.control_flow.Assert(x.min() > 0, [x], 2)
    static([], x=np.float32([1, 2, 3]))
    with pytest.raises(ValueError, match=r"\[\[0.0, 2.0\]\]"):
        static([], x=np.float32([0, 2, 3]))


def test_a_persistable_array_is_built_by_each_run(static):
    array = paddle.tensor.create_array("float32", [paddle.static.data("x", [1])])
    array.persistable = True
    assert [static(array[0], x=np.float32([v])).item() for v in (1, 2)] == [1, 2]
