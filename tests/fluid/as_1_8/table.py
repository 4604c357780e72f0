"""Runs the expressions of `rows.txt`. Paddle 1.8.5 runs this too, to record `answers.json`:

PADDLE_1_8_PYTHON tests/fluid/as_1_8/table.py
"""

import json
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROWS = [row for row in (HERE / "rows.txt").read_text().splitlines() if row and row[0] != "#"]


def draw(name, *shape, low=-2.0, high=2.0):
    random = np.random.RandomState(zlib.crc32(name.encode()))
    return random.uniform(low, high, shape).round(2).astype("float32")


INPUTS = {
    "x": draw("x", 3, 4),
    "unit": draw("unit", 3, 4, low=0.05, high=0.95),
    "fixed": draw("fixed", 3, 4, low=0.05, high=0.95),
    "image": draw("image", 1, 2, 4, 5),
    "series": draw("series", 3, 3, 2),
    "rows": draw("rows", 3, 3),
    "column": draw("column", 3, 1),
    "steps": np.array([-6, -3, -1, -0.5, 0, 0.5, 1, 3, 6], "float32"),
    "ties": np.array([[1, 3, 3, 1], [0, 0, 0, 0], [-2, 2, 0, 2]], "float32"),
    "ints": np.array([-7, 7, 5, 0], "int64"),
    "divisors": np.array([2, -2, 3, 4], "int64"),
    "labels": np.array([[0], [3], [1]], "int64"),
    "lengths": np.array([3, 1, 2], "int64"),
}
#: Declared with a batch of unknown size.
BATCHED = ("rows", "column", "series", "lengths")


def flatten(result):
    nested = isinstance(result, (list, tuple))
    return [leaf for item in result for leaf in flatten(item)] if nested else [result]


def build(fluid, row):
    """The inputs that a row names, and its results."""
    layers, inputs = fluid.layers, {}
    for name in sorted(INPUTS.keys() & compile(row, "row", "eval").co_names):
        shape = INPUTS[name].shape
        shape = (-1, *shape[1:]) if name in BATCHED else shape
        inputs[name] = fluid.data(name, shape, INPUTS[name].dtype.name)
        inputs[name].stop_gradient = name == "fixed" or INPUTS[name].dtype.kind != "f"
    scope = {"L": layers, "C": fluid.contrib.layers, "fluid": fluid, "np": np}
    return inputs, flatten(eval(row, {**scope, **inputs}))


def run(fluid, row, gradients):
    """A row's results, or else the gradients of a weighted sum of them."""
    main, startup, layers = fluid.Program(), fluid.Program(), fluid.layers
    executor, scope = fluid.Executor(fluid.CPUPlace()), fluid.Scope()
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        inputs, fetches = build(fluid, row)
        if gradients:
            floats = [y for y in fetches if "FP32" in str(y.dtype)]
            total = layers.sums([layers.reduce_sum(layers.sin(y + 0.3)) for y in floats])
            fluid.backward.append_backward(total)
            fetches = [name + "@GRAD" for name in gradients]
    executor.run(startup, scope=scope)
    for parameter in main.global_block().all_parameters():
        if not parameter.name.startswith(("dn.", "tdm")):
            values = draw(parameter.name, *parameter.shape, low=0.1, high=0.7)
            scope.find_var(parameter.name).get_tensor().set(values, fluid.CPUPlace())
    return executor.run(main, {name: INPUTS[name] for name in inputs}, fetches, scope=scope)


def encode(array):
    numbers = " ".join(f"{float(number):.6g}" for number in array.ravel())
    return [array.dtype.name, list(array.shape), numbers]


def record(fluid, row):
    """A gradient that Paddle does not compute is left out."""
    answer = {"results": list(map(encode, run(fluid, row, [])))}
    for name in sorted(INPUTS.keys() & compile(row, "row", "eval").co_names):
        try:
            answer[name] = encode(*run(fluid, row, [name]))
        except Exception:
            continue
    return answer


if __name__ == "__main__":
    import paddle.fluid

    assert paddle.__version__ == "1.8.5" and paddle.__name__ == "paddle", "needs Paddle 1.8.5"
    lines = []
    for row in ROWS:
        try:
            lines.append(f"{json.dumps(row)}: {json.dumps(record(paddle.fluid, row))}")
        except Exception as error:
            print("Paddle fails on", row, " ".join(str(error).split())[-250:])
    (HERE / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
