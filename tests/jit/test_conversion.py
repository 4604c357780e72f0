"""Python control flow on tensors keeps every path when it is recorded."""

import importlib.util

import numpy as np
import pytest
import strictly
from jit import flows

import paddleshim as paddle
from paddleshim import jit
from paddleshim._core.nest import flatten
from paddleshim.static import InputSpec

SPEC = [InputSpec([None, 3], name="x")]
_RANDOM = np.random.default_rng(0)
INPUTS = [
    _RANDOM.normal(mean, size=[rows, 3]).astype("float32")
    for rows in (1, 2, 3, 4, 7)
    for mean in (-1, 0, 1)
]


def recorded(function):
    return jit.to_static(function, SPEC).concrete_program


def assert_same(run, function):
    for x in INPUTS:
        expected = flatten(function(paddle.to_tensor(x)))[0]
        for got, wanted in zip(flatten(run(x))[0], expected, strict=True):
            strictly.assert_allclose(got, wanted.numpy(), rtol=1e-5, atol=1e-5)


def assert_records(function):
    program, executor = recorded(function), paddle.static.Executor()
    assert_same(lambda x: executor.run(program.main_program, {"x": x}, program.outputs), function)


@pytest.mark.parametrize("name", flows.FLOWS)
def test_every_path_is_recorded(name):
    assert_records(flows.FLOWS[name])


@pytest.mark.parametrize("name", ["early_returns", "lists", "none_until_the_first_iteration"])
def test_a_saved_file_keeps_every_path(name, tmp_path):
    jit.save(flows.FLOWS[name], tmp_path / "m", SPEC)
    assert_same(jit.load(tmp_path / "m"), flows.FLOWS[name])


def test_layers_are_converted_inside_containers_and_left_as_they_were():
    net = flows.Recurrent().eval()
    program, executor = recorded(net.forward), paddle.static.Executor()
    assert not any({"forward", "last"} & set(vars(part)) for part in net.sublayers(True))
    assert_same(lambda x: executor.run(program.main_program, {"x": x}, program.outputs), net)


def test_a_buffer_that_one_branch_replaces_is_refused():
    class Counting(paddle.nn.Layer):
        def forward(self, x):
            if x.sum() > 0:
                self.count = self.count + 1
            return x * self.count

    net = Counting()
    net.count = paddle.ones([])
    with pytest.raises(NotImplementedError, match="buffer"):
        recorded(net.forward)
    assert net.count.item() == 1


def test_a_loop_carries_only_what_is_needed():
    def function(x):
        for _ in range(len(x)):
            temporary = x * 2
            x = temporary + 1
        return x

    nodes = recorded(function).main_program.global_block().nodes
    (loop,) = (node for node in nodes if node.kernel.name == "while_loop")
    assert len(loop.returns) == 3  # the condition, the position and `x`


def test_static_mode_records_control_flow_with_gradients(static):
    x = paddle.static.data("x", [None, 3])
    x.stop_gradient = False
    (gradient,) = paddle.static.gradients(jit.to_static(flows.swapped_variables)(x), x)
    assert [static(gradient, x=INPUTS[at])[0, 0] for at in (0, 3)] == [-1, -5]


def test_python_conditions_run_once_in_order():
    seen = []

    def function(x):
        for i in range(5):
            if i == 1 or seen.append(i):
                continue
            if i == 3:
                break
        else:
            seen.append("else")
        generated = (j for j in range(3) if j)
        return x * (last := sum(generated)) + last

    assert recorded(function).outputs and seen == [0, 2, 3]


def _other_strings(x):
    mode = "max" if x.sum() > 0 else "min"  # here
    return getattr(x, mode)()


def _other_ranks(x):
    if x.sum() > 0:  # here
        x = x.sum()
    return [x]


def _raises_on_one_path(x):
    try:
        if x.sum() > 0:  # here
            raise ValueError("positive")
    except Exception:
        return -x
    return x


def _many_elements(x):
    while x > 0:  # here
        x = x - 1
    return x


def _comprehension(x):
    return [x[i] for i in range(len(x))]  # here


def _key_on_one_path(x):
    table = {}
    if x.sum() > 0:  # here
        table["y"] = -x
    return table["y"] if "y" in table else x  # noqa: SIM401


def _optional_argument(x):
    bias = x[0] if x.sum() > 0 else None
    return paddle.nn.functional.linear(x, paddle.eye(3), bias)  # here


def _write_to_a_view(x):
    y = x * 2
    y[0][1] = 5  # here
    return y


def _numpy_state(x):
    counts = np.zeros(1)
    if x.sum() > 0:  # here
        counts[0] += 1
    return x * counts.item()


@jit.not_to_static
def _as_written(x):
    return x if x.sum() > 0 else -x  # here


@pytest.mark.parametrize(
    "function",
    [
        _other_strings,
        _other_ranks,
        _raises_on_one_path,
        _many_elements,
        _comprehension,
        _key_on_one_path,
        _optional_argument,
        _write_to_a_view,
        _numpy_state,
        _as_written,
    ],
)
def test_what_cannot_be_converted_names_its_line(function):
    with pytest.raises(TypeError, match=r"test_conversion.py\", line \d+\n.*# here"):
        recorded(function)


def test_an_assert_on_a_tensor_is_dropped_with_a_warning():
    def function(x):
        assert x.shape[1] == 3
        assert x.shape[0] > 0
        return -x

    with pytest.warns(UserWarning, match="assert") as warned:
        assert_records(function)
    assert len(warned) == 1


def test_a_file_edited_since_its_import_is_not_read(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def function(x):\n    return x + 1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text("def function(x):\n    return x - 1\n")
    assert_records(module.function)


def test_the_rewritten_code_can_be_shown(capsys):
    jit.set_code_level(100, also_to_stdout=True)
    try:
        recorded(lambda x: x if x.sum() > 1 else -x)
    finally:
        jit.set_code_level(0)
    assert "_jst.choose(" in capsys.readouterr().out
