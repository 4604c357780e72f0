"""A row of the operator tables together with the answers that it must give."""

import functools
import json
import math
import os
from pathlib import Path

import numpy as np
from ops import table

import paddleshim as paddle

RECORDED = Path(os.environ.get("PADDLESHIM_RECORDED", table.HERE / "recorded"))
TOLERANCES = {
    "float16": 4e-3,
    "float32": 2e-5,
    "complex64": 2e-5,
    "float64": 1e-9,
    "complex128": 1e-9,
}


@functools.cache
def recorded(name):
    path = RECORDED / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


class Case:
    def __init__(self, name, row):
        self.row, self.id = row, f"{name}:{row.id}"
        #: Paddle's answers. A row that has a `reference` has none.
        self.record = recorded(name).get(row.id, {}) if row.reference is None else {}

    @functools.cached_property
    def want(self):
        """The dtype's name and the elements of each output."""
        if self.row.reference is None:
            assert self.record, "not recorded yet: see tests/README.md"
            return [table.decode(output) for output in self.record["outputs"]]
        arrays = map(np.asarray, table.flatten(self.row.reference(*self.row.arrays())))
        return [(array.dtype.name, array) for array in arrays]

    @functools.cached_property
    def outputs(self):
        """The dtype's name and the size of each output, which are known without decoding it."""
        if self.row.reference is not None:
            return [(dtype, array.size) for dtype, array in self.want]
        return [(dtype, math.prod(shape)) for dtype, shape, _ in self.record.get("outputs", ())]

    @functools.cached_property
    def free(self):
        """The positions of the real inputs that have a gradient."""
        inputs = enumerate(self.row.inputs())
        return [at for at, item in inputs if item.differentiable and item.dtype.startswith("float")]

    def inputs(self, arrays=None, gradients=False):
        return table.eager_inputs(paddle, self.row, arrays, gradients)

    def run(self, inputs, function=None):
        return self.row.run(paddle, inputs, function)

    def as_function(self):
        """The row as a function of its `free` inputs, and those inputs."""
        inputs = self.inputs()

        def function(*xs):
            given = dict(zip(self.free, xs, strict=True))
            results = self.run([given.get(at, x) for at, x in enumerate(inputs)])
            return [y for y in results if table.is_float(y)]

        return function, [inputs[at] for at in self.free]

    def as_method(self, suffix=""):
        """The row's function as a method of its first argument, if there is one."""
        row = self.row
        name = row.target.rpartition(".")[2] + suffix
        first_is_tensor = row.is_call and row.args and isinstance(row.args[0], table.Input)
        if first_is_tensor and not row.target.startswith("F.") and hasattr(paddle.Tensor, name):
            return lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs)
        return None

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
        """Compare arrays with Paddle's gradients. None counts as zeros, on either side."""
        for grad, want, x in zip(got, self.record["gradients"], inputs, strict=True):
            want = np.zeros_like(x) if want is None else table.decode(want)[1]
            self.same(np.zeros_like(x) if grad is None else grad, want, slack=5)

    def match_backward(self, outputs, inputs):
        got = table.gradients(paddle, self.row, outputs, inputs)
        xs = [x.numpy() for x in inputs if not x.stop_gradient]
        self.match_gradients([None if grad is None else grad.numpy() for grad in got], xs)


CASES = [Case(name, row) for name in table.names() for row in table.load(name)]
