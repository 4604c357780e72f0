"""Functions of one float32 matrix `[None, 3]`, whose control flow depends on it."""

import functools
import math
from dataclasses import dataclass

import paddleshim as paddle
from paddleshim import nn

FLOWS = {}
SCALE = 2


def flow(function):
    FLOWS[function.__name__] = function
    return function


@flow
def branches(x):
    if x.sum() > 2:
        y, factor = x + 1, 2
    elif x.sum() < -2:
        temporary = x.sum(0)
        y, factor = x * temporary, 3
    else:
        temporary = "unused"
        y, factor = -x, 0.5
    return y * factor


@flow
def expressions(x):
    rows, top = x.shape[0], x.max()
    first = x if rows > 2 and x[2, 0] > 0 else -x
    second = 1 if not top > 0 or 1 < rows <= 3 else 2
    third = (rows in (1, 4)) and top
    return first * second + (x.shape == [2, 3]).astype("float32") if rows == 0 else first + third


@flow
def early_returns(x):
    if x.shape[0] > 1:
        if x[1].sum() > 0:
            return x.sum(), {"y": x}
        x = x * 2
    if x.mean() > 0:
        return x.max(), {"y": x + 1}
    return x.min(), {"y": x - 1}


@flow
def while_with_exits(x):
    count = 0
    while x.abs().sum() < 100:
        count += 1
        x = x * 2
        if count % 2 == 0:
            continue
        if x.max() > 9:
            break
        x = x - 0.25
    else:
        x = x + 1000
    return x + count


@flow
def endless_loop_with_return(x):
    while True:
        x = x.abs() * 2 + 1
        if x.sum() > 200:
            return x


@flow
def nested_loops_with_return(x):
    for i in range(len(x)):
        for j in range(3):
            if x[i, j] > 1:
                return x[i] * (i + j)
    return x.sum(0)


@flow
def ranges(x):
    total, rows = 0, x.shape[0]
    for i in range(rows - 1, 0, -2):
        total = total + x[i] * i
    for i in range(1, rows, 3):
        total += x[i]
    for i, (row, back) in enumerate(zip(x, reversed(x), strict=True), 1):
        total = total + row * back / i
    return total


@flow
def long_range_with_break(x):
    steps = []
    for step in range(1000):
        x = x.abs() * 1.5 + step
        steps.append(x)
        if x.sum() > 50:
            break
    return paddle.stack(steps)


@flow
def lists(x):
    kept = [x[0] * 0]
    alias = kept
    for row in x:
        if row.sum() > 0:
            kept += [row + kept[-1]]
        else:
            alias.append(-row)
            alias.append(row)
    kept[0] = kept[-1] * len(kept)
    return paddle.concat(alias)


def _collect(rows, into):
    for row in rows:
        if row[0] > 0:
            into["rows"].append(row)
            into["count"] += 1


@flow
def containers_changed_by_a_callee(x):
    found = {"rows": [x.mean(0)], "count": 0}
    _collect(x, found)
    return paddle.stack(found["rows"]).sum(0) * found["count"]


@flow
def none_until_the_first_iteration(x):
    state = None
    for row in x[1:]:
        state = (row, row.sum()) if state is None else (state[0] * row, state[1] + 1)
    if state is None:
        return x[0]
    return state[0] * state[1]


@flow
def growing_tensor(x):
    y = x[:1]
    for _ in range(x.shape[0]):
        y = paddle.concat([y, y[-1:] * 2])
        last = y.shape[0]
    return y * last


@flow
def swapped_variables(x):
    a, b = x, x * 2
    for _ in range(len(x)):
        a, b = b, a
    return a - 3 * b


@flow
def writes_in_place(x):
    y = x.clone()
    for i in range(len(x)):
        if y[i].sum() > 0:
            y[i] = y[i] * 2
        else:
            y.add_(x)
    first = y[:, 0]
    y[:, 1] = 7
    return y, first


@flow
def builtins_and_tables(x):
    rows = len(x)
    assert isinstance(x, paddle.Tensor)
    table = [0.5, 1.5, 2.5]
    size = min(rows, 2) + max(int(x.max()), 0) + math.ceil(rows / 2)
    if any(x[0, i] > 0 for i in range(3)):
        size += 1
    return x * table[rows % 3] + size + float(rows)


@dataclass
class Box:
    value: object
    label: str = "box"


def _doubled(function):
    @functools.wraps(function)
    def wrapper(x):
        return function(x) * SCALE if x.mean() > 0 else function(x)

    return wrapper


@paddle.no_grad()
@_doubled
def _decorated(x):
    return x.abs() if x.sum() < 0 else x


@flow
def closures_objects_and_decorators(x):
    calls = 0

    def visit(y):
        nonlocal calls
        calls += 1
        return Box(y)

    try:
        with paddle.no_grad():
            if x.sum() > 0:
                return _decorated(visit(visit(x).value).value) * calls
    except ValueError:
        return x
    else:
        box = visit(x) if x[0, 0] > 0 else Box(-x)
    return _decorated(box.value) + calls


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.__limit = 0.1

    def forward(self, x):
        return x if x.mean() > self.__limit else x * 3


class Recurrent(Gate):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(3, 3)
        self.head = nn.Sequential(nn.Linear(3, 3), Gate(), nn.BatchNorm1D(3))

    def forward(self, x):
        state, outputs = None, []
        self.last = None
        for row in x:
            output, state = self.cell(row[None], state)
            outputs.append(self.head(output))
            self.last = output.sum() + (0 if self.last is None else self.last)
        y = self.head(paddle.concat(outputs)) + self.last
        if y.sum() > 0:
            y = super().forward(y)
        return y
