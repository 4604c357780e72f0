"""Inserting and removing operators."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import static

X = np.array([[1.0, -2.0]], "float32")


@pytest.fixture
def block():
    with paddle.pir_utils.OldIrGuard(), static.program_guard(static.Program(), static.Program()):
        yield static.default_main_program().global_block()


def run(block, *fetches, **feed):
    executor = static.Executor()
    executor.run(static.default_startup_program())
    return [x.tolist() for x in executor.run(block.program, {"x": X, **feed}, fetches)]


def types(block):
    return [op.type for op in block.ops]


def test_only_later_operators_read_what_an_inserted_one_writes(block):
    x = static.data("x", [1, 2])
    x.stop_gradient = False
    y = x.abs()
    before, after = y.square(), paddle.assign(y)
    (gradient,) = static.gradients(after, x)
    op = block._insert_op(
        2, type="scale", inputs={"X": y}, outputs={"Out": y}, attrs={"scale": 3.0}
    )
    assert (op.idx, op.type) == (2, "scale")
    assert run(block, before, after, y, gradient) == [[[1, 4]], [[3, 6]], [[3, 6]], [[3, -3]]]
    block._remove_op(2)
    assert run(block, after, gradient) == [[[1, 2]], [[1, -1]]]


@pytest.mark.parametrize("removes_first", [False, True])
def test_an_operator_is_replaced_in_either_order(block, removes_first):
    y = static.data("x", [1, 2]).abs()
    z = y.square()
    if removes_first:
        block._remove_op(0)
        assert run(block, z, **{y.name: X}) == [[[1, 4]]]
    block._prepend_op(type="relu", inputs={"X": "x"}, outputs={"Out": y.name})
    if not removes_first:
        block._remove_op(1)
    assert types(block) == ["relu", "square"] and run(block, z) == [[[1, 0]]]


def test_the_steps_of_one_node_come_apart(block):
    ones = paddle.nn.initializer.Constant(1.0)
    y = paddle.nn.Linear(2, 1, ones, ones)(static.data("x", [1, 2]))
    (product,) = block.ops[0].output("Out")
    block._insert_op(1, type="abs", inputs={"X": product}, outputs={"Out": product})
    assert types(block) == ["matmul_v2", "abs", "elementwise_add"] and run(block, y) == [[[2]]]


def test_an_input_is_renamed_to_a_cast_and_dtypes_follow(block):
    y = static.data("x", [1, 2]).abs().square()
    wide = block.create_var(name="wide", dtype="float64")
    first = block.ops[0]
    block._insert_op(0, "cast", {"X": "x"}, {"Out": wide}, {"in_dtype": 5, "out_dtype": 6})
    first._rename_input("x", "wide")
    assert y.dtype == paddle.float64 and run(block, y) == [[[1, 4]]]


@pytest.mark.parametrize(
    ("type", "source", "attrs", "message"),
    [
        ("nonesuch", "x", {}, "nonesuch"),
        ("relu", "x", {"slant": 2.0}, "slant"),
        ("relu", "y", {}, "not computed until later"),
        ("flatten2", "x", {"axis": 2}, "reduction dim"),
    ],
)
def test_a_refused_edit_changes_nothing(block, type, source, attrs, message):
    y = static.data("x", [1, 2]) @ static.data("w", [2, 1])
    y.name = "y"
    with pytest.raises((NotImplementedError, ValueError, RuntimeError), match=message):
        block._prepend_op(type, {"X": source}, {"Out": "x"}, attrs)
    assert types(block) == ["matmul_v2"] and run(block, y, w=X.T) == [[[5]]]
