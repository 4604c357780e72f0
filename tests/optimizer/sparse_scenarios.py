"""A sparse embedding, trained for a few steps. Real Paddle runs this file to record its answers.

REAL_PADDLE_PYTHON tests/optimizer/sparse_scenarios.py
"""

import itertools
import json
import multiprocessing
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_name("sparse_answers.json")
#: Row 0 is padding, row 4 is never looked up, and the second id of the second step has no gradient.
STEPS = [([1, 1, 2], [1, 3, 2]), ([0, 2, 3], [1, 0, 2]), ([3, 3, 3], [1e-7, 0, 0])]
TABLE = np.linspace(-1, 1, 10, dtype="float32").reshape(5, 2)
OPTIMIZERS = {
    "sgd": lambda p: ("SGD", {}),
    "momentum": lambda p: ("Momentum", {"use_nesterov": True}),
    "momentum_decay": lambda p: ("Momentum", {"weight_decay": p.regularizer.L2Decay(0.1)}),
    "adagrad": lambda p: ("Adagrad", {"initial_accumulator_value": 0.5}),
    "rmsprop": lambda p: ("RMSProp", {"momentum": 0.5}),
    "adam": lambda p: ("Adam", {"epsilon": 0.01}),
    "adam_lazy": lambda p: ("Adam", {"lazy_mode": True}),
    "adamw": lambda p: ("AdamW", {"weight_decay": 0.2}),
    "adamw_lazy": lambda p: ("AdamW", {"weight_decay": 0.2, "lazy_mode": True}),
    "sgd_decay": lambda p: ("SGD", {"weight_decay": p.regularizer.L1Decay(0.1)}),
    "adam_decay": lambda p: ("Adam", {"weight_decay": 0.1, "lazy_mode": True}),
    "adam_global_norm": lambda p: ("Adam", {"grad_clip": p.nn.ClipGradByGlobalNorm(1.0)}),
    "sgd_global_norm": lambda p: ("SGD", {"grad_clip": p.nn.ClipGradByGlobalNorm(1.0)}),
    "sgd_norm": lambda p: ("SGD", {"grad_clip": p.nn.ClipGradByNorm(1.0)}),
    "sgd_value": lambda p: ("SGD", {"grad_clip": p.nn.ClipGradByValue(2.5)}),
    "adam_tied": lambda p: ("Adam", {"lazy_mode": True}),
}


def train(paddle, name, static):
    """The table after the steps."""

    def made():
        attr = paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(TABLE))
        table = paddle.nn.Embedding(5, 2, padding_idx=0, sparse=True, weight_attr=attr)
        if not static:  # the layer has zeroed the padding row, which it does not in a program
            table.weight.set_value(TABLE)
        kind, options = OPTIMIZERS[name](paddle)
        return table, getattr(paddle.optimizer, kind)(0.1, parameters=[table.weight], **options)

    def loss(table, ids, weights):
        total = (table(ids) * weights.unsqueeze(1)).sum()
        return total + table.weight.square().sum() if name.endswith("tied") else total

    steps = [(np.int64(ids), np.float32(weights)) for ids, weights in STEPS]
    if not static:
        paddle.disable_static()
        table, optimizer = made()
        for step in steps:
            loss(table, *map(paddle.to_tensor, step)).backward()
            optimizer.step()
            optimizer.clear_grad()
        return table.weight.numpy()
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        table, optimizer = made()
        feeds = paddle.static.data("ids", [3], "int64"), paddle.static.data("weights", [3])
        optimizer.minimize(loss(table, *feeds))
        executor = paddle.static.Executor()
        executor.run(paddle.static.default_startup_program())
        for ids, weights in steps:
            executor.run(feed={"ids": ids, "weights": weights})
        return np.array(paddle.static.global_scope().find_var(table.weight.name).get_tensor())


def record(name, mode):
    import paddle

    answers = json.loads(ANSWERS.read_text())
    table = train(paddle, name, mode == "static").ravel().tolist()
    answers[f"{paddle.__version__} {name} {mode}"] = [round(x, 6) for x in table]
    lines = [f"{json.dumps(key)}: {json.dumps(item)}" for key, item in sorted(answers.items())]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    import paddle  # noqa: F401  (before the forks)

    for scenario in itertools.product(OPTIMIZERS, ("eager", "static")):
        # Paddle refuses some of them, and crashes on others. Those get no answer.
        (child := multiprocessing.Process(target=record, args=scenario)).start()
        child.join()
