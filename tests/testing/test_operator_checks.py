"""`OpTest` passes what is right and fails what is wrong."""

import unittest

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import testing
from paddleshim.testing.op import Operator

X = np.random.default_rng(0).uniform(-1, 1, (10, 12))


def case(op_type="tanh", inputs=None, outputs=None, **members):
    test = testing.OpTest()
    test.op_type, test.inputs = op_type, inputs or {"X": X}
    test.outputs = outputs or {"Out": np.tanh(test.inputs["X"])}
    vars(test).update(members)
    return test


def off_at_one_element(array):
    changed = array.copy()
    changed[3, 4] *= 1.1
    return changed


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("static", [False, True])
def test_a_right_operator_passes_and_leaves_the_mode(dtype, static):
    test = case(inputs={"X": X.astype(dtype)}, python_api=paddle.tanh)
    if static:
        paddle.enable_static()
    test.check_output(check_pir=True, check_prim=True)
    test.check_grad(["X"], "Out", check_pir=True)
    test.check_grad(["X"], "Out", user_defined_grads=[(1 - np.tanh(X) ** 2) / X.size])
    assert paddle.in_dynamic_mode() != static


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"Out": off_at_one_element(np.tanh(X))}, "Out of tanh in a program"),
        ({"Out": np.tanh(X).ravel()}, "has the shape"),
        ({"Out": np.tanh(X), "Other": X}, r"does not give \['Other'\]"),
    ],
)
def test_wrong_expected_values_fail(outputs, message):
    with pytest.raises(AssertionError, match=message):
        case(outputs=outputs).check_output()


def test_a_wrong_python_api_fails_in_either_mode():
    test = case(python_api=paddle.sin)
    with pytest.raises(AssertionError, match="python_api in eager mode"):
        test.check_output()
    with pytest.raises(AssertionError, match="python_api in a program"):
        test.check_output(check_dygraph=False, check_pir=True)


def test_a_wrong_stated_gradient_fails():
    wrong = off_at_one_element((1 - np.tanh(X) ** 2) / X.size)
    with pytest.raises(AssertionError, match="the gradient at X"):
        case().check_grad(["X"], "Out", user_defined_grads=[wrong])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_finite_differences_find_one_wrong_element(dtype):
    def tanh(x):
        extra = x * paddle.to_tensor(off_at_one_element(np.ones_like(X, dtype)) - 1)
        return x.tanh() + extra - extra.detach()

    test = case(inputs={"X": X.astype(dtype)}, python_api=tanh)
    test.check_output()
    with pytest.raises(AssertionError, match=r"python_api in eager mode .* at \[3, 4\]"):
        test.check_grad(["X"], "Out")


def test_a_kink_within_the_step_is_no_mistake():
    x = np.array([1e-3, -2e-3, 0.5], "float32")
    case("relu", {"X": x}, {"Out": x.clip(0)}).check_grad(["X"], "Out")


def test_lists_attributes_and_tensors_reach_python_api():
    inputs = {"X": [("a", X), ("b", -X)], "AxisTensor": np.array([1], "int32")}
    test = case("concat", inputs, {"Out": np.hstack([X, -X])}, python_api=paddle.concat)
    test.check_output()
    test.check_grad(["b"], "Out")
    halves = {"Out": [("left", X[:, :6]), ("right", X[:, 6:])]}
    split = case("split", None, halves, attrs={"num": 2, "axis": 1}, python_api=paddle.split)
    split.check_output()
    split.check_grad(["X"], "Out")


def test_the_older_order_of_arguments_and_unknown_options():
    case(outputs={"Out": np.tanh(X), "Other": X}).check_output(1e-5, ["Other"])
    with pytest.raises(ValueError, match="check_twice"):
        case().check_output(check_twice=True)


@pytest.mark.skipif(paddle.is_compiled_with_cuda(), reason="a GPU runs it")
def test_float16_is_skipped_and_not_passed_without_a_gpu():
    with pytest.raises(unittest.SkipTest):
        case(dtype=np.float16).check_output()


def test_bfloat16_travels_as_its_bits():
    bits = testing.convert_float_to_uint16
    assert testing.convert_uint16_to_float(bits([1.0, -2.5])).tolist() == [1, -2.5]
    test = case(inputs={"X": bits(X)}, outputs={"Out": bits(np.tanh(X))}, dtype=np.uint16)
    test.check_output()
    test.check_grad(["X"], "Out")


def test_an_operator_runs_on_a_scope():
    scope, place = paddle.static.Scope(), paddle.CPUPlace()
    scope.var("x").get_tensor().set(X, place)
    Operator("scale", X="x", Out="y", scale=2.0).run(scope, place)
    np.testing.assert_array_equal(np.array(scope.find_var("y").get_tensor()), 2 * X)
