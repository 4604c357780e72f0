"""Every check, on every row of the operator tables. `-k` selects a table or an operator."""

import functools
import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from ops import table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import paddleshim as paddle

RECORDED = Path(os.environ.get("PADDLESHIM_RECORDED", table.HERE / "recorded"))
TOLERANCES = {
    "float16": 4e-3,
    "float32": 2e-5,
    "complex64": 2e-5,
    "float64": 1e-9,
    "complex128": 1e-9,
}
ROWS = [
    pytest.param(name, row, id=f"{name}:{row.id}")
    for name in table.names()
    for row in table.load(name)
]


@functools.cache
def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


class Case:
    def __init__(self, name, row):
        self.row = row
        if row.reference is None:
            assert row.id in recorded(name), "not recorded yet: see tests/ops/record.py"
            self.record = recorded(name)[row.id]
            self.want = [table.decode(output) for output in self.record["outputs"]]
        else:
            self.record = {}
            arrays = map(np.asarray, table.flatten(row.reference(*row.arrays())))
            self.want = [(array.dtype.name, array) for array in arrays]

    def same(self, got, want, slack=1):
        assert got.shape == want.shape
        assert got.dtype == want.dtype
        tolerance = slack * (self.row.tolerance or TOLERANCES.get(want.dtype.name, 0))
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)

    def match(self, outputs):
        assert [table.dtype_name(y) for y in outputs] == [dtype for dtype, _ in self.want]
        for y, (_, want) in zip(outputs, self.want, strict=True):
            self.same(y.numpy(), want)

    def match_gradients(self, got, inputs):
        for grad, want, x in zip(got, self.record["gradients"], inputs, strict=True):
            want = np.zeros_like(x) if want is None else table.decode(want)[1]
            self.same(np.zeros_like(x) if grad is None else grad, want, slack=5)

    def as_method(self, suffix):
        """The row's function as a method of its first argument, if there is one."""
        row = self.row
        name = row.target.rpartition(".")[2] + suffix
        first_is_tensor = row.is_call and row.args and isinstance(row.args[0], table.Input)
        if first_is_tensor and not row.target.startswith("F.") and hasattr(paddle.Tensor, name):
            return lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs)
        return None

    def check_value(self):
        inputs = table.eager_inputs(paddle, self.row)
        outputs = self.row.run(paddle, inputs)
        self.match(outputs)
        for x, array in zip(inputs, self.row.arrays(), strict=True):
            assert all(y is x or y._t is not x._t for y in outputs), "a kernel returned its operand"
            if "sharing" not in self.row.excused:
                np.testing.assert_array_equal(x.numpy(), array, "an input was changed")

    def check_gradient(self):
        if "gradients" in self.record:
            inputs = table.eager_inputs(paddle, self.row, gradients=True)
            got = table.gradients(paddle, self.row, self.row.run(paddle, inputs), inputs)
            xs = [x.numpy() for x in inputs if not x.stop_gradient]
            self.match_gradients([None if grad is None else grad.numpy() for grad in got], xs)

    def on_kinks(self):
        """Fixed floats are chosen to sit on kinks, where only the gradient is pinned down."""
        fixed = [item for item in self.row.inputs() if item.values is not None]
        return any(item.dtype.startswith("float") and item.differentiable for item in fixed)

    def check_second(self):
        """The gradient's own derivative along one direction, against central differences."""
        row, random = self.row, self.row.random("direction")
        if "gradient" in row.excused or self.on_kinks():
            return
        if any(item.dtype.startswith(("complex", "float16")) for item in row.inputs()):
            return
        arrays = [a.astype("float64") if a.dtype.kind == "f" else a for a in row.arrays()]
        moving = [
            item.differentiable and a.dtype.kind == "f"
            for item, a in zip(row.inputs(), arrays, strict=True)
        ]
        steps = [
            random.uniform(-1, 1, a.shape) if moves else 0
            for a, moves in zip(arrays, moving, strict=True)
        ]
        paddle.set_default_dtype("float64")

        def first(distance):
            moved = [
                np.asarray(a + distance * s, a.dtype) if m else a
                for a, s, m in zip(arrays, steps, moving, strict=True)
            ]
            inputs = table.eager_inputs(paddle, row, moved, gradients=True)
            found = table.gradients(paddle, row, row.run(paddle, inputs), inputs, create_graph=True)
            xs = [x._t for x in inputs if not x.stop_gradient]
            return xs, [
                torch.zeros_like(x) if g is None else g._t for x, g in zip(xs, found, strict=True)
            ]

        xs, grads = first(0)
        along = [
            torch.as_tensor(s, device=xs[0].device)
            for s, moves in zip(steps, moving, strict=True)
            if moves
        ]
        total = sum((grad * step).sum() for grad, step in zip(grads, along, strict=True))
        exact = [torch.zeros_like(x) for x in xs]
        if xs and total.requires_grad:
            exact = torch.autograd.grad(total, xs, materialize_grads=True)
        for got, high, low in zip(exact, first(1e-6)[1], first(-1e-6)[1], strict=True):
            torch.testing.assert_close(got, (high - low) / 2e-6, rtol=1e-4, atol=1e-5)

    def as_function(self):
        """The row as a function of its differentiable inputs, and those inputs."""
        inputs = table.eager_inputs(paddle, self.row)
        pairs = enumerate(zip(self.row.inputs(), inputs, strict=True))
        free = [at for at, (item, x) in pairs if item.differentiable and x._t.is_floating_point()]

        def function(*xs):
            given = dict(zip(free, xs, strict=True))
            results = self.row.run(paddle, [given.get(at, x) for at, x in enumerate(inputs)])
            return [y for y in results if table.is_float(y)]

        usable = free and "gradients" in self.record and "filled(" not in self.row.target
        real = all(dtype.startswith("float") for dtype, _ in self.want)
        return function, [inputs[at] for at in free] if usable and real else []

    def check_forward(self, jvp=paddle.incubate.autograd.jvp):
        """Forward mode by two reverse passes, against Paddle's gradient."""
        function, xs = self.as_function()
        if not xs or self.on_kinks() or "second" in self.row.excused:
            return
        grads = [table.decode(grad)[1] for grad in self.record["gradients"] if grad is not None]
        want, size = (sum(np.sum(f(g), dtype="float64") for g in grads) for f in (np.real, np.abs))
        weights = self.row.cotangents([(array.shape, dtype) for dtype, array in self.want])
        pairs = zip(jvp(function, xs)[1], weights, strict=True)
        got = sum(np.sum(d.numpy() * w, dtype="float64") for d, w in pairs)
        tolerance = 10 * (self.row.tolerance or TOLERANCES[table.dtype_name(xs[0])])
        np.testing.assert_allclose(got, want, atol=max(tolerance, 1e-4) * (1 + size))

    def check_dual(self):
        """Forward mode by torch's dual numbers."""
        if "forward" not in self.row.excused:
            self.check_forward(paddle.func.jvp)

    def check_vmap(self):
        function, xs = self.as_function()
        if xs and "> 0" not in self.row.target:  # a mask of its own gives each sample a shape
            stacked = paddle.func.vmap(function)(*(paddle.stack([x, x]) for x in xs))
            self.match([y[1] for y in stacked])

    def check_method(self):
        if method := self.as_method(""):
            self.match(self.row.run(paddle, table.eager_inputs(paddle, self.row), method))

    def check_inplace(self):
        method = self.as_method("_")
        inputs = table.eager_inputs(paddle, self.row, gradients=True)
        if method is None or self.want[0][1].size != inputs[0].size:
            return
        written = paddle.cast(inputs[0], inputs[0].dtype)
        outputs = self.row.run(paddle, [written, *inputs[1:]], method)
        assert outputs[0] is written
        self.match(outputs)
        if "gradients" in self.record:
            got = table.gradients(paddle, self.row, outputs, inputs)
            xs = [x.numpy() for x in inputs if not x.stop_gradient]
            self.match_gradients([None if grad is None else grad.numpy() for grad in got], xs)

    def check_sharing(self):
        assert table.shares_memory(paddle, self.row) == self.record["shares"]

    def check_static(self, unknown=False):
        row, arrays = self.row, self.row.arrays()
        paddle.enable_static()
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            inputs = []
            for index, (item, array) in enumerate(zip(row.inputs(), arrays, strict=True)):
                shape = list(array.shape)
                if unknown and index == 0 and shape and item.values is None:
                    shape[0] = None
                inputs.append(paddle.static.data(f"x{index}", shape, array.dtype))
                inputs[-1].stop_gradient = not (item.differentiable and table.is_float(array))
            outputs = row.run(paddle, inputs)
            xs = [x for x in inputs if not x.stop_gradient]
            floats = [
                (y, want)
                for y, (_, want) in zip(outputs, self.want, strict=True)
                if table.is_float(y)
            ]
            grads = []
            if xs and floats and "gradients" in self.record:
                weights = row.cotangents([(want.shape, want.dtype.name) for _, want in floats])
                seeds = [paddle.to_tensor(weight) for weight in weights]
                grads = paddle.static.gradients([y for y, _ in floats], xs, seeds)
            executor = paddle.static.Executor()
            executor.run(paddle.static.default_startup_program())
            feed = {f"x{index}": array for index, array in enumerate(arrays)}
            fetched = iter(
                executor.run(feed=feed, fetch_list=[*outputs, *(g for g in grads if g is not None)])
            )
        for y, (dtype, want) in zip(outputs, self.want, strict=True):
            assert table.dtype_name(y) == dtype
            assert y._spec.admits(want.shape), f"inferred {y.shape}, but it is {want.shape}"
            self.same(next(fetched), want)
        if grads:
            got = [None if grad is None else next(fetched) for grad in grads]
            self.match_gradients(got, [feed[x.name] for x in xs])

    def check_unknown(self):
        """Static mode with the first input's first size unknown."""
        if "static" not in self.row.excused:
            self.check_static(unknown=True)

    def check_device(self):
        """A temporary made on torch's default device, and not beside the inputs, is caught."""
        inputs = table.eager_inputs(paddle, self.row)
        with torch.device("meta"), NoMetaTensors():
            outputs = self.row.run(paddle, inputs)
        assert all(y.place.is_cpu_place() for y in outputs)


class NoMetaTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors}) < 2, f"{function} mixes devices"
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(("name", "row"), ROWS)
def test_row(name, row):
    case = Case(name, row)
    case.check_value()
    for check in sorted(table.CHECKS - row.excused.keys() - {"gpu"}):
        getattr(case, f"check_{check}")()
        paddle.disable_static()
        paddle.set_default_dtype("float32")


@pytest.mark.cuda
@pytest.mark.parametrize(("name", "row"), ROWS)
def test_row_on_gpu(name, row):
    if "gpu" in row.excused:
        pytest.skip(row.excused["gpu"])
    case = Case(name, row)
    case.check_value()
    for check in sorted({"gradient", "second", "static"} - row.excused.keys()):
        getattr(case, f"check_{check}")()
        paddle.set_default_dtype("float32")
