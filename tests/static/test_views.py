"""`block.ops` in both views, edits through them, and programs as text."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.base.core import DataType, VarDesc
from paddleshim.nn import functional as F
from paddleshim.nn import initializer
from paddleshim.pir_utils import DygraphOldIrGuard, IrGuard, OldIrGuard

X = np.array([[1, -2], [3, 4]], "float32")


@pytest.fixture
def legacy(static):
    with OldIrGuard():
        yield static


def block():
    return paddle.static.default_main_program().global_block()


def data():
    return paddle.static.data("x", [-1, 2])


def linear(x):
    weight = initializer.Assign([[1, 2], [3, 4]])
    return paddle.nn.Linear(2, 2, weight, initializer.Constant(1))(x)


def test_a_fused_kernel_shows_as_paddles_operators(legacy):
    y = F.relu(linear(data()) * 2)
    product, add, scale, relu = block().ops
    assert [op.type for op in block().ops] == ["matmul_v2", "elementwise_add", "scale", "relu"]
    assert product.input_arg_names == ["x", "linear_0.w_0"]
    assert add.input("X") == product.output("Out")
    assert block().var(add.input("X")[0]).shape == (-1, 2)
    assert (scale.attr("scale"), product.attr("trans_y"), add.idx) == (2, False, 1)
    assert relu is y.op
    assert not relu.has_attr("scale")
    with pytest.raises(ValueError, match="fused"):
        legacy(product.result(0), x=X)


def test_pir_makes_operands_of_attributes(static):
    y = paddle.concat([data().reshape([-1]), paddle.uniform([3], min=-4.0)])
    names = [op.name().partition(".")[2] for op in block().ops]
    assert names[:3] == ["data", "full_int_array", "reshape"]
    assert names[3:] == ["full_int_array", "full", "full", "uniform", "combine", "full", "concat"]
    uniform = y.get_defining_op().operand_source(0).get_defining_op().operand(1).source().op
    assert uniform.get_input_names() == ["shape", "min", "max"]
    assert uniform.operand_source(1).get_defining_op().attrs()["value"] == -4
    assert uniform.attrs() == {"dtype": DataType.FLOAT32, "seed": 0, "place": None}
    assert isinstance(uniform.result(0), paddle.pir.Value)


def test_pir_parameters(static):
    weight = paddle.pir.core.create_parameter(
        "float16", [2], "w", initializer=initializer.Uniform()
    )
    *_, cast, store = paddle.static.default_startup_program().global_block().ops
    assert (store.name(), store.attrs()) == ("builtin.set_parameter", {"parameter_name": "w"})
    assert store.operand_source(0).get_defining_op() is cast
    assert cast.operand_source(0).dtype == DataType.FLOAT32
    assert weight.get_defining_op().name() == "builtin.parameter"
    assert static(weight).dtype == "float16"


def test_an_operand_is_the_value_that_was_read(static):
    x = data() * 2
    y = paddle.exp(x)
    paddle.assign(x + 1, x)
    np.testing.assert_array_equal(static(y.get_defining_op().operand_source(0), x=X), X * 2)


def test_kernels_without_a_schema_show_under_their_own_names(legacy):
    loss = F.multi_label_margin_loss(linear(data()), paddle.zeros([2, 2], "int64"))
    paddle.optimizer.SGD(0.1).minimize(loss)
    ops = {op.type: op for op in block().ops}
    assert ops["multi_label_margin_loss"].output("Out") == [loss.name]
    assert ops["grad"]._is_backward_op()
    assert ops["sgd"]._is_optimize_op()
    assert "linear_0.w_0" in ops["sgd"].output_arg_names


def test_set_attr_changes_the_next_run(legacy):
    x = data()
    scaled = x * 2
    y = scaled + x
    np.testing.assert_array_equal(legacy(y, x=X), 3 * X)
    op = scaled.op
    op._set_attr("scale", 5.0)
    op._set_attr("bias", 1.0)
    np.testing.assert_array_equal(legacy(y, x=X), 6 * X + 1)
    assert op.attr("bias") == scaled.op.attr("bias") == 1
    assert len(block().ops) == 2


def test_set_attr_inside_a_fused_kernel_keeps_gradients(legacy):
    x = data()
    x.stop_gradient = False
    y = linear(x)
    (gradient,) = paddle.static.gradients(y, x)
    block().ops[0]._set_attr("trans_y", True)
    values, gradients = legacy([y, gradient], x=X)
    np.testing.assert_array_equal(values, X @ [[1, 3], [2, 4]] + 1)
    np.testing.assert_array_equal(gradients, [[4, 6], [4, 6]])


def test_set_attr_on_an_initializer_and_on_a_constant_operand(static):
    weight = paddle.create_parameter([50], "float32", default_initializer=initializer.Uniform())
    uniform = paddle.static.default_startup_program().global_block().ops[-2]
    uniform._set_attr("max", 9.0)
    uniform.operand_source(1).get_defining_op()._set_attr("value", 8.0)
    assert abs(static(weight) - 8.5).max() <= 0.5


def test_setting_is_test_everywhere(legacy):
    y = F.dropout(paddle.nn.BatchNorm(2, epsilon=0.0)(data()))
    for op in block().ops:
        if op.has_attr("is_test"):
            op._set_attr("is_test", True)
    np.testing.assert_allclose(legacy(y, x=X), X)


def test_set_attr_infers_shapes_again_or_changes_nothing(legacy):
    flat = paddle.ones([2, 3])
    y = paddle.exp(flat) + paddle.ones([3])
    flat.op._set_attr("shape", [4, 3])
    assert y.shape == legacy(y).shape == (4, 3)
    with pytest.raises(ValueError, match="broadcast"):
        flat.op._set_attr("shape", [4, 4])
    with pytest.raises(ValueError, match="no attribute 'valeu'"):
        flat.op._set_attr("valeu", 2.0)
    assert flat.op.attr("shape") == [4, 3]
    assert legacy(y).shape == (4, 3)


def test_the_shape_of_a_parameter_cannot_be_edited(legacy):
    block().create_parameter([2], "float32", "w", initializer.Constant())
    with pytest.raises(ValueError, match="persistable"):
        block().ops[0]._set_attr("shape", [3])


def test_create_parameter_initializes_once(legacy):
    for value in (1, 2):
        weight = block().create_parameter([2], "float16", "w", initializer.Assign([value] * 2))
    assign, cast = block().ops
    assert assign.attr("values") == [1, 1]
    assert (cast.attr("in_dtype"), cast.attr("out_dtype")) == (paddle.float32, VarDesc.VarType.FP16)
    assert legacy(weight).tolist() == [1, 1]


def test_append_op(legacy):
    x, rows = data(), paddle.to_tensor([10.0, 20.0])
    y = block().create_var(name="y")
    block().append_op("elementwise_add", {"X": x, "Y": [rows]}, {"Out": "y"}, {"axis": 0})
    op = block().append_op("scale", {"X": "y"}, {"Out": y}, {"scale": 2, "use_mkldnn": False})
    assert op.output("Out") == ["y"]
    np.testing.assert_array_equal(legacy("y", x=X), [[22, 16], [46, 48]])


# type, inputs besides X, attributes, and what Paddle 2.6 computes
RETIRED = [
    ("mul", {"Y": X.reshape(2, 1, 2)}, {}, (X @ X)[:, None]),
    ("matmul", {"Y": X}, {"transpose_X": True, "alpha": 0.5}, X.T @ X / 2),
    ("flatten2", {}, {"axis": 2}, X.reshape(4, 1)),
    ("reduce_sum", {}, {}, X.sum(0)),
    ("mean", {}, {}, 1.5),
    ("dropout", {}, {"is_test": True}, X / 2),
    ("leaky_relu", {}, {}, np.maximum(X, 0.02 * X)),
    ("prelu", {"Alpha": X[:1]}, {"mode": "element"}, [[1, 4], [3, 4]]),
]


@pytest.mark.parametrize(("operator", "inputs", "attributes", "expected"), RETIRED)
def test_legacy_operators_and_defaults(legacy, operator, inputs, attributes, expected):
    slots = {slot: paddle.to_tensor(array) for slot, array in {"X": X, **inputs}.items()}
    result = block().create_var()
    block().append_op(operator, slots, {"Out": result}, attributes)
    assert result.shape == np.shape(expected)
    np.testing.assert_allclose(legacy(result), expected)


@pytest.mark.parametrize(
    ("operator", "attributes", "named"),
    [("listen_and_serv", {}, "listen_and_serv"), ("relu", {"fuse_bias": True}, "fuse_bias")],
)
def test_append_op_refuses_by_name(legacy, operator, attributes, named):
    with pytest.raises(NotImplementedError, match=named):
        block().append_op(operator, {"X": data()}, {"Out": block().create_var()}, attributes)


def test_guards_restore_the_mode_the_view_and_the_programs():
    framework, outer = paddle.base.framework, paddle.static.default_main_program()
    with OldIrGuard():
        assert not paddle.in_dynamic_mode()
        assert paddle.static.default_main_program().legacy
        with IrGuard():
            assert framework.in_pir_mode()
        assert paddle.static.Program().legacy
    with DygraphOldIrGuard():
        assert paddle.in_dynamic_mode()
        assert not framework.use_pir_api()
    assert framework.use_pir_api()
    assert paddle.static.default_main_program() is outer


def test_text_shows_source_lines_and_sub_blocks(static):
    x = data()
    paddle.static.nn.cond(x.sum() > 0, lambda: linear(x), lambda: x - 1)
    lines = str(paddle.static.default_main_program()).splitlines()
    assert "    data x: float32[-1, 2]" in lines
    assert "    parameter linear_0.w_0: float32[2, 2]" in lines
    assert any("# test_views.py:" in line and "cond(x.sum() > 0" in line for line in lines)
    assert any(line.startswith(" " * 12) and "pd_op.scale(x, " in line for line in lines)
    assert sum(line.lstrip().startswith("yield ") for line in lines) == 2
