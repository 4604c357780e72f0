"""The rows of the operator tables. Real Paddle imports this too, so it needs only numpy.

    call("cumsum", f32(2, 3), axis=1)           paddle.cumsum(x, axis=1)
    call("F.relu", f32(4))                      paddle.nn.functional.relu(x)
    expr("x[::-1] + y", x=f32(3), y=f32(3))     any expression; paddle, nn, F and np are in scope

Paddle's answers are in `recorded/`, written by `record.py`. `test_table.py` has the checks.
"""

import functools
import importlib
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
CHECKS = {
    "gradient",
    "second",
    "forward",
    "dual",
    "vmap",
    "method",
    "inplace",
    "sharing",
    "static",
    "unknown",
    "device",
    "gpu",
}


@dataclass(frozen=True)
class Input:
    """A tensor argument: fixed `values`, or uniform in [low, high)."""

    dtype: str
    shape: tuple
    low: float = 0
    high: float = 0
    values: object = None
    differentiable: bool = True

    def draw(self, random):
        if self.values is not None:
            return np.array(self.values, self.dtype)
        uniform = random.uniform(self.low, self.high, (2, *self.shape))
        if self.dtype.startswith("complex"):
            return np.asarray(uniform[0] + 1j * uniform[1], self.dtype)
        floats = self.dtype.startswith("float")
        return np.asarray(uniform[0] if floats else np.floor(uniform[0]), self.dtype)

    def constant(self):
        """The same input, with no gradient taken for it."""
        return replace(self, differentiable=False)

    def __repr__(self):
        if self.values is not None:
            return f"{self.dtype}({np.asarray(self.values).tolist()})"
        return f"{self.dtype}{list(self.shape)}<{self.low}:{self.high}>"


def _maker(dtype, low, high):
    return lambda *shape, low=low, high=high: Input(dtype, shape, low, high)


f16, f32, f64 = (_maker(dtype, -2, 2) for dtype in ("float16", "float32", "float64"))
c64, c128 = (_maker(dtype, -2, 2) for dtype in ("complex64", "complex128"))
i32, i64 = (_maker(dtype, -5, 6) for dtype in ("int32", "int64"))
positive = _maker("float32", 0.2, 3)
unit = _maker("float32", 0.05, 0.95)
mask = _maker("bool", 0, 2)


def tensor(values, dtype=None):
    """A tensor argument with these elements. Floats default to float32."""
    array = np.asarray(values, dtype)
    dtype = dtype or {"f": "float32", "c": "complex64"}.get(array.dtype.kind, array.dtype.name)
    return Input(dtype, array.shape, values=values)


def map_inputs(function, tree):
    if isinstance(tree, Input):
        return function(tree)
    if isinstance(tree, (list, tuple)):
        return type(tree)(map_inputs(function, item) for item in tree)
    if isinstance(tree, dict):
        return {key: map_inputs(function, item) for key, item in tree.items()}
    return tree


@dataclass
class Row:
    target: str
    args: tuple
    kwargs: dict
    is_call: bool
    tolerance: float | None = None
    reference: object = None
    excused: dict = field(default_factory=dict)
    _cotangents: dict = field(default_factory=dict, init=False)

    @functools.cached_property
    def id(self):
        parts = [*map(repr, self.args), *(f"{key}={item!r}" for key, item in self.kwargs.items())]
        text = f"{self.target}({', '.join(parts)})" if self.is_call else f"{self.target} | {parts}"
        return text.replace("'", "")

    def within(self, tolerance):
        """Compare to this tolerance, relative and absolute."""
        self.tolerance = tolerance
        return self

    def without(self, *checks, because):
        """Leave out some of `CHECKS`. The report shows the reason, so say it in full."""
        assert set(checks) <= CHECKS
        self.excused.update(dict.fromkeys(checks, because))
        return self

    def expecting(self, reference, *, because):
        """Take the answer from `reference(*arrays)`, where Paddle fails or is plainly wrong."""
        self.reference = reference
        return self.without("sharing", because=because)

    def inputs(self):
        found = []
        map_inputs(found.append, (self.args, self.kwargs))
        return found

    def random(self, purpose):
        return np.random.RandomState(zlib.crc32((purpose + self.id).encode()))

    def arrays(self):
        return [array.copy() for array in self._arrays]

    @functools.cached_property
    def _arrays(self):
        random = self.random("inputs")
        return [item.draw(random) for item in self.inputs()]

    def cotangents(self, outputs):
        """A fixed weight for each element of each output: (shape, dtype name) pairs."""
        outputs = tuple((tuple(shape), dtype) for shape, dtype in outputs)
        if outputs not in self._cotangents:
            random = self.random("cotangents")
            drawn = [Input(dtype, shape, 0.5, 1.5).draw(random) for shape, dtype in outputs]
            self._cotangents[outputs] = drawn
        return [array.copy() for array in self._cotangents[outputs]]

    def function(self, paddle):
        return eval(
            self.target if self.target.startswith("F.") else f"paddle.{self.target}", _scope(paddle)
        )

    def run(self, paddle, tensors, function=None):
        """The results for these input tensors, as a flat list."""
        remaining = iter(tensors)
        args, kwargs = map_inputs(lambda _: next(remaining), (self.args, self.kwargs))
        if self.is_call:
            return flatten((function or self.function(paddle))(*args, **kwargs))
        return flatten(eval(self.target, {**_scope(paddle), **kwargs}))


class _Lazy:
    def __init__(self, root, path):
        self.root, self.path = root, path

    def __getattr__(self, name):
        module = self.root
        for step in self.path:
            module = getattr(module, step)
        return getattr(module, name)


def _scope(paddle):
    nn, functional = _Lazy(paddle, ["nn"]), _Lazy(paddle, ["nn", "functional"])
    return {
        "paddle": paddle,
        "nn": nn,
        "F": functional,
        "np": np,
        "put": put,
        "filled": filled,
        "own": own,
    }


def own(x):
    """A copy of `x` for an operator to overwrite, for `expr`."""
    return x.clone()


def put(x, index, value):
    """A copy of `x` after `x[index] = value`, for `expr`."""
    x = x.clone()
    x[index] = value
    return x


def filled(layer):
    """A layer with fixed parameters, for `expr`. It works in both modes."""
    paddle = importlib.import_module(type(layer).__module__.partition(".")[0])
    for name, parameter in layer.named_parameters():
        random = np.random.RandomState(zlib.crc32(name.encode()))
        low, high = (0.5, 1.5) if "variance" in name else (-0.7, 0.7)
        values = random.uniform(low, high, list(parameter.shape)).astype(dtype_name(parameter))
        if paddle.in_dynamic_mode():
            parameter.set_value(values)
        else:
            with paddle.static.program_guard(paddle.static.default_startup_program()):
                paddle.assign(values, parameter)
    return layer


def flatten(result):
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in flatten(item)]
    return [] if result is None else [result]


def dtype_name(tensor):
    return str(tensor.dtype).rpartition(".")[2]


def is_float(tensor):
    return dtype_name(tensor).startswith(("float", "complex"))


def call(name, /, *args, **kwargs):
    """A row for `paddle.NAME(*args, **kwargs)`. "F." stands for `nn.functional.`."""
    return Row(name, args, kwargs, is_call=True)


def expr(source, /, **names):
    """A row for an expression over `names`."""
    return Row(source, (), names, is_call=False)


def load(name):
    """The rows of one table."""
    scope = {}
    path = HERE / "tables" / f"{name}.py"
    exec(compile(path.read_text(), path, "exec"), scope)
    ids = [row.id for row in scope["ROWS"]]
    assert len(set(ids)) == len(ids), f"{name} repeats {[i for i in ids if ids.count(i) > 1]}"
    return scope["ROWS"]


def names():
    return sorted(path.stem for path in (HERE / "tables").glob("*.py"))


def eager_inputs(paddle, row, arrays=None, gradients=False):
    tensors = [paddle.to_tensor(array) for array in (row.arrays() if arrays is None else arrays)]
    for item, x in zip(row.inputs(), tensors, strict=True):
        x.stop_gradient = not (gradients and item.differentiable and is_float(x))
    return tensors


def weighted(paddle, row, outputs):
    """The differentiable outputs, and a fixed seed for each."""
    floats = [y for y in outputs if is_float(y)]
    weights = row.cotangents([(y.shape, dtype_name(y)) for y in floats])
    pairs = [(y, w) for y, w in zip(floats, weights, strict=True) if not y.stop_gradient]
    return [y for y, _ in pairs], [paddle.to_tensor(w) for _, w in pairs]


def gradients(paddle, row, outputs, inputs, create_graph=False):
    """The gradient of the weighted outputs for each input that wants one."""
    xs = [x for x in inputs if not x.stop_gradient]
    ys, seeds = weighted(paddle, row, outputs)
    if not xs or not ys:
        return [None] * len(xs)
    return paddle.grad(ys, xs, seeds, create_graph=create_graph, allow_unused=True)


def shares_memory(paddle, row):
    """Whether zeroing the first input afterwards changes the first result."""
    inputs = eager_inputs(paddle, row)
    outputs = row.run(paddle, inputs)
    if not inputs or not outputs:
        return False
    before = outputs[0].numpy().copy()
    if inputs[0].numpy().size:
        inputs[0].zero_()
    return not np.array_equal(before, outputs[0].numpy(), equal_nan=True)


def encode(tensor):
    if tensor is None:
        return None
    array = tensor.numpy()
    flat = np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
    text = " ".join(str(int(v)) if flat.dtype.kind == "b" else str(v) for v in flat.ravel())
    return [dtype_name(tensor), list(array.shape), text]


def decode(record):
    """(dtype name, array)."""
    dtype, shape, text = record
    stored = np.dtype({"bfloat16": "uint16"}.get(dtype, dtype))
    flat = np.array(text.split(), "float64" if stored.kind in "fc" else "int64")
    return dtype, (flat.view("complex128") if stored.kind == "c" else flat).astype(stored).reshape(
        shape
    )
