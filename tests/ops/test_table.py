"""Each check is a test, on every row of the operator tables that it applies to.

`-k` selects a check, a table or an operator. The rows that a check does not apply to are skipped,
as one test for each reason: `-rs` lists the reasons, and `--each-row` names every such row.
"""

import collections

import numpy as np
import pytest
import torch
from ops import table
from ops.case import CASES, TOLERANCES
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import paddleshim as paddle


def unless(*obstacles):
    """Run a check on each row, unless one of these functions of the case gives a reason not to."""

    def mark(test):
        test.obstacles = obstacles
        return test

    return mark


def obstacle(test, case):
    return next(filter(None, (find(case) for find in getattr(test, "obstacles", ()))), None)


def pytest_generate_tests(metafunc):
    test, skipped, params = metafunc.function, collections.defaultdict(list), []
    has_device = torch.cuda.is_available() or metafunc.config.getoption("stand_in")
    no_gpu = metafunc.definition.get_closest_marker("cuda") and not has_device
    for case in CASES:
        if reason := "needs a GPU" if no_gpu else obstacle(test, case):
            skipped[reason].append(case.id)
        else:
            params.append(pytest.param(case, id=case.id))
    for reason, ids in skipped.items():
        skip = pytest.mark.skip(f"{test.__name__}, {len(ids)} of {len(CASES)} rows: {reason}")
        if len(ids) > 1 and not metafunc.config.getoption("each_row"):
            ids = [f"{len(ids)} rows: {reason}"]
        params += [pytest.param(None, id=name, marks=skip) for name in ids]
    metafunc.parametrize("case", params)


# Why a check may not apply


def excused(*checks):
    """The table gives the reason, in `without`."""
    return lambda case: next(filter(None, map(case.row.excused.get, checks)), None)


def no_inputs(case):
    return not case.row.inputs() and "it takes no tensor"


def no_recorded_gradient(case):
    if "gradients" not in case.record:
        return case.row.excused.get("gradient", "Paddle's answer is not the reference")
    return not case.record["gradients"] and "no input has a gradient"


def nothing_moves(case):
    if not case.free:
        return "no real input has a gradient"
    floats = any(dtype.startswith(("float", "complex")) for dtype, _ in case.outputs)
    return not floats and "no output has a gradient"


def on_kinks(case):
    fixed = any(case.row.inputs()[at].values is not None for at in case.free)
    return fixed and "its fixed inputs may sit on kinks, where only the gradient is pinned down"


def imprecise(case):
    unfit = any(item.dtype.startswith(("complex", "float16")) for item in case.row.inputs())
    return unfit and "differences are taken in float64, and an input is complex or float16"


def not_a_real_function(case):
    real = all(dtype.startswith("float") for dtype, _ in case.outputs)
    return nothing_moves(case) or (not real and "not every output is a real float")


def makes_parameters(case):
    return "filled(" in case.row.target and "it makes parameters, which torch's transforms refuse"


def shaped_by_data(case):
    return "> 0" in case.row.target and "a mask of its own gives each sample another shape"


def no_method(case):
    return not case.as_method() and "it is not a method of Tensor"


def no_inplace_twin(case):
    if not case.as_method("_"):
        return "it has no in-place twin"
    size = np.prod(case.row.inputs()[0].shape)
    return any(n != size for _, n in case.outputs[:1]) and "the result does not fit its input"


def no_size_to_hide(case):
    drawn = any(item.shape and item.values is None for item in case.row.inputs()[:1])
    return not drawn and "its first input is absent, fixed or 0-D"


# Eager mode


def test_value(case):
    inputs = case.inputs()
    case.match(outputs := case.run(inputs))
    for x, array in zip(inputs, case.row.arrays(), strict=True):
        assert all(y is x or y._t is not x._t for y in outputs), "a kernel returned its operand"
        if "sharing" not in case.row.excused:
            np.testing.assert_array_equal(x.numpy(), array, "an input was changed")


@unless(excused("method"), no_method)
def test_method(case):
    case.match(case.run(case.inputs(), case.as_method()))


@unless(excused("inplace"), no_inplace_twin)
def test_inplace(case):
    inputs = case.inputs(gradients=True)
    written = paddle.cast(inputs[0], inputs[0].dtype)
    outputs = case.run([written, *inputs[1:]], case.as_method("_"))
    assert outputs[0] is written
    case.match(outputs)
    if "gradients" in case.record:
        case.match_backward(outputs, inputs)


@unless(excused("sharing"), no_inputs)
def test_sharing(case):
    """The result is a view of the first input, or a copy, as in Paddle."""
    assert table.shares_memory(paddle, case.row) == case.record["shares"]


class NoMixedDevices(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors}) < 2, f"{function} mixes devices"
        return function(*args, **(kwargs or {}))


@unless(excused("device"))
def test_device(case):
    """A temporary made on torch's default device, and not beside the inputs, is caught."""
    inputs = case.inputs()
    with torch.device("meta"), NoMixedDevices():
        outputs = case.run(inputs)
    assert all(y.place.is_cpu_place() for y in outputs)


# Derivatives and transforms


@unless(no_recorded_gradient)
def test_gradient(case):
    inputs = case.inputs(gradients=True)
    case.match_backward(case.run(inputs), inputs)


@unless(excused("second", "gradient"), nothing_moves, on_kinks, imprecise)
def test_second(case):
    """The gradient's own derivative along one direction, against central differences."""
    row, random = case.row, case.row.random("direction")
    arrays = [a.astype("float64") if a.dtype.kind == "f" else a for a in row.arrays()]
    steps = {at: random.uniform(-1, 1, arrays[at].shape) for at in case.free}
    paddle.set_default_dtype("float64")

    def first(distance):
        moved = [
            np.asarray(a + distance * steps[at]) if at in steps else a
            for at, a in enumerate(arrays)
        ]
        inputs = case.inputs(moved, gradients=True)
        found = table.gradients(paddle, row, case.run(inputs), inputs, create_graph=True)
        xs = [x._t for x in inputs if not x.stop_gradient]
        pairs = zip(xs, found, strict=True)
        return xs, [torch.zeros_like(x) if grad is None else grad._t for x, grad in pairs]

    xs, grads = first(0)
    along = [torch.as_tensor(step, device=xs[0].device) for step in steps.values()]
    total = sum((grad * step).sum() for grad, step in zip(grads, along, strict=True))
    exact = [torch.zeros_like(x) for x in xs]
    if total.requires_grad:
        exact = torch.autograd.grad(total, xs, materialize_grads=True)
    for got, high, low in zip(exact, first(1e-6)[1], first(-1e-6)[1], strict=True):
        torch.testing.assert_close(got, (high - low) / 2e-6, rtol=1e-4, atol=1e-5)


def check_jvp(case, jvp):
    """The weighted derivative along all ones is the sum of Paddle's gradient."""
    function, xs = case.as_function()
    grads = [table.decode(grad)[1] for grad in case.record["gradients"] if grad is not None]
    want, size = (sum(np.sum(f(g), dtype="float64") for g in grads) for f in (np.real, np.abs))
    weights = case.row.cotangents([(array.shape, dtype) for dtype, array in case.want])
    pairs = zip(jvp(function, xs)[1], weights, strict=True)
    got = sum(np.sum(d.numpy() * w, dtype="float64") for d, w in pairs)
    tolerance = 10 * (case.row.tolerance or TOLERANCES[table.dtype_name(xs[0])])
    np.testing.assert_allclose(got, want, atol=max(tolerance, 1e-4) * (1 + size))


@unless(excused("forward", "second"), no_recorded_gradient, not_a_real_function, on_kinks)
def test_forward(case):
    """Forward mode by two reverse passes."""
    check_jvp(case, paddle.incubate.autograd.jvp)


@unless(excused("dual"), *test_forward.obstacles, makes_parameters)
def test_dual(case):
    """Forward mode by torch's dual numbers."""
    check_jvp(case, paddle.func.jvp)


@unless(
    excused("vmap"), no_recorded_gradient, not_a_real_function, makes_parameters, shaped_by_data
)
def test_vmap(case):
    function, xs = case.as_function()
    stacked = paddle.func.vmap(function)(*(paddle.stack([x, x]) for x in xs))
    case.match([y[1] for y in stacked])


# Static mode


def check_recorded(case, hide_size):
    row, static = case.row, paddle.static
    feed = {f"x{at}": array for at, array in enumerate(row.arrays())}
    paddle.enable_static()
    with static.program_guard(static.Program(), static.Program()):
        inputs = []
        for item, (name, array) in zip(row.inputs(), feed.items(), strict=True):
            shape = [None, *array.shape[1:]] if hide_size and not inputs else list(array.shape)
            inputs.append(static.data(name, shape, array.dtype))
            inputs[-1].stop_gradient = not (item.differentiable and table.is_float(array))
        outputs = case.run(inputs)
        xs = [x for x in inputs if not x.stop_gradient]
        pairs = zip(outputs, case.want, strict=True)
        floats = [(y, want) for y, (_, want) in pairs if table.is_float(y)]
        grads = []
        if xs and floats and "gradients" in case.record:
            weights = row.cotangents([(want.shape, want.dtype.name) for _, want in floats])
            seeds = [paddle.to_tensor(weight) for weight in weights]
            grads = static.gradients([y for y, _ in floats], xs, seeds)
        executor = static.Executor()
        executor.run(static.default_startup_program())
        wanted = [*outputs, *(grad for grad in grads if grad is not None)]
        fetched = iter(executor.run(feed=feed, fetch_list=wanted))
    for y, (dtype, want) in zip(outputs, case.want, strict=True):
        assert table.dtype_name(y) == dtype
        assert y._spec.admits(want.shape), f"inferred {y.shape}, but it is {want.shape}"
        case.same(next(fetched), want)
    if grads:
        got = [None if grad is None else next(fetched) for grad in grads]
        case.match_gradients(got, [feed[x.name] for x in xs])


@unless(excused("static"))
def test_static(case):
    """Values, inferred shapes and gradients in a recorded program."""
    check_recorded(case, hide_size=False)


@unless(excused("unknown", "static"), no_size_to_hide)
def test_unknown(case):
    """The same, with the first input's first size unknown."""
    check_recorded(case, hide_size=True)


@pytest.mark.cuda
@unless(excused("gpu"))
def test_gpu(case):
    for check in (test_value, test_gradient, test_second, test_static):
        if not obstacle(check, case):
            check(case)
            paddle.set_default_dtype("float32")
