"""Training runs and schedules, written against any `paddle` module.

Run this file with real Paddle's Python to record its numbers in scenarios.json.
"""

import json
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_suffix(".json")
STEPS = 7
START = {"w": np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]]), "b": np.array([0.1, -0.2, 0.3])}
INPUTS = np.sin(np.arange(STEPS * 4 * 2)).reshape(STEPS, 4, 2)

#: Each is a call, in which `ps` is `[w, b]`. The options of w's ParamAttr may follow a semicolon.
RUNS = [
    "SGD(0.1, ps)",
    "SGD(0.1, ps, weight_decay=0.3)",
    "SGD(0.1, ps, weight_decay=L1Decay(0.3), grad_clip=ClipGradByValue(0.2, -0.1))",
    "SGD(0.1, ps, grad_clip=ClipGradByNorm(0.5))",
    "SGD(0.1, ps, weight_decay=0.1, grad_clip=ClipGradByGlobalNorm(0.5))",
    "SGD(0.1, ps, grad_clip=ClipGradByGlobalNorm(0.1)); dict(need_clip=False)",
    "SGD(0.1, ps, weight_decay=0.2); dict(regularizer=L1Decay(0.1), learning_rate=0.5)",
    "SGD(lr.StepDecay(0.2, 2, 0.5), ps); dict(learning_rate=2.0)",
    "Momentum(0.1, parameters=ps)",
    "Momentum(0.1, 0.0, ps, weight_decay=0.1)",
    "Momentum(0.1, 0.8, ps, use_nesterov=True, weight_decay=L2Decay(0.1))",
    "Momentum(0.1, 0.8, ps, weight_decay=0.2); dict(regularizer=L1Decay(0.1))",
    "Momentum(0.1, 0.8, ps, weight_decay=L1Decay(0.2)); dict(regularizer=L2Decay(0.1))",
    "Adam(0.1, parameters=ps)",
    "Adam(0.1, 0.5, 0.6, 0.1, ps, weight_decay=0.1, name='mine')",
    "Adam(0.3, 0.5, 0.5, parameters=ps, amsgrad=True, lazy_mode=True)",
    "Adam(lr.LinearWarmup(0.1, 3, 0.0, 0.1), parameters=ps)",
    "AdamW(0.1, parameters=ps, weight_decay=0.5); dict(learning_rate=0.5)",
    "AdamW(0.1, parameters=ps, weight_decay=0.5, apply_decay_param_fun=lambda name: name == 'w')",
    "AdamW(0.3, 0.5, 0.5, parameters=ps, amsgrad=True); dict(regularizer=L2Decay(0.1))",
    "Adagrad(0.1, 0.01, ps, initial_accumulator_value=0.2)",
    "RMSProp(0.01, parameters=ps)",
    "RMSProp(0.01, 0.8, 0.01, 0.5, True, ps)",
    "Adadelta(0.9, 0.01, 0.8, ps)",
    "Adamax(0.1, 0.8, 0.7, 0.05, ps)",
    "Lamb(0.1, 0.1, parameters=ps, exclude_from_weight_decay_fn=lambda p: p.name == 'b')",
    "Lamb(0.1, 0.0, parameters=ps, always_adapt=True)",
    "NAdam(0.1, momentum_decay=0.1, parameters=ps)",
    "RAdam(0.1, 0.8, 0.9, parameters=ps)",
    "ASGD(0.1, 3, ps)",
    "Rprop(0.3, (0.1, 0.4), ps)",
    "SGD(0.1, [dict(params=[w], learning_rate=0.5, weight_decay=0.3), dict(params=[b])], 0.1)",
    "SGD(0.1, [dict(params=[w]), dict(params=[b])], grad_clip=ClipGradByGlobalNorm(0.2))",
    "Momentum(0.1, 0.9, [dict(params=[w], momentum=0.5, weight_decay=None), dict(params=[b])],"
    " weight_decay=0.2)",
    "Adam(0.1, parameters=[dict(params=[w], beta1=0.5, epsilon=0.1), dict(params=[b])])",
    "AdamW(0.1, parameters=[dict(params=[w], weight_decay=0.0), dict(params=[b])],"
    " weight_decay=0.5)",
    "Momentum(0.1, 0.9, [w, b, w])",
]

SEARCHES = [
    "LBFGS(0.5, 4, history_size=2, parameters=ps)",
    "LBFGS(1.0, 5, line_search_fn='strong_wolfe', parameters=ps)",
    "LBFGS(30.0, 3, 40, line_search_fn='strong_wolfe', parameters=ps)",
    "LBFGS(0.001, 3, 40, line_search_fn='strong_wolfe', parameters=ps)",
]

SCHEDULES = [
    "NoamDecay(16, 4, 2.0)",
    "PiecewiseDecay([2, 5], [0.3, 0.2, 0.1])",
    "NaturalExpDecay(0.5, 0.1)",
    "InverseTimeDecay(0.5, 0.1, last_epoch=3)",
    "PolynomialDecay(0.5, 4, 0.1, 2.0)",
    "PolynomialDecay(0.5, 4, cycle=True)",
    "LinearWarmup(0.5, 3, 0.1, 0.4)",
    "LinearWarmup(CosineAnnealingDecay(0.5, 5), 3, 0.0, 0.5)",
    "ExponentialDecay(0.5, 0.9)",
    "MultiStepDecay(0.5, [2, 4, 7], 0.5)",
    "StepDecay(0.5, 3)",
    "LambdaDecay(0.5, lambda epoch: 0.9**epoch)",
    "MultiplicativeDecay(0.5, lambda epoch: 1 / (1 + epoch))",
    "CosineAnnealingDecay(0.5, 4, 0.1)",
    "CosineAnnealingDecay(0.5, 9, last_epoch=3)",
    "CosineAnnealingWarmRestarts(0.5, 3, eta_min=0.1)",
    "CosineAnnealingWarmRestarts(0.5, 2, 2)",
    "LinearLR(0.5, 5, 0.2, 0.8)",
    "LinearLR(0.5, 5, 1.0, 0.0)",
    "OneCycleLR(1.0, 12)",
    "OneCycleLR(1.0, 13, 10, 0.01, 0.25, 'linear', True)",
    "CyclicLR(0.1, 0.5, 2, 3)",
    "CyclicLR(0.1, 0.5, 2, mode='triangular2')",
    "CyclicLR(0.1, 0.5, 3, mode='exp_range', exp_gamma=0.9)",
    "CyclicLR(0.1, 0.5, 2, scale_fn=lambda x: 1 / (1 + x), scale_mode='iterations')",
    "ReduceOnPlateau(1.0, factor=0.5, patience=1, cooldown=1, min_lr=0.2)",
    "ReduceOnPlateau(1.0, 'max', 0.5, 0, 0.5, 'abs')",
]
METRICS = [3.0, 2.0, 2.0, 2.5, 2.1, 3.2, 1.0, 1.5, 3.9, 1.2, 1.1, 1.3]


def build(paddle, text, dtype="float32"):
    """The optimiser and the parameters that a text describes."""
    call, _, attributes = text.partition("; ")
    scope = {**vars(paddle.nn), **vars(paddle.regularizer), **vars(paddle.optimizer)}
    options = {"w": eval(attributes or "{}", scope), "b": {}}
    for name, start in START.items():
        initializer = paddle.nn.initializer.Assign(start.astype(dtype))
        attr = paddle.ParamAttr(name, initializer, **options[name])
        scope[name] = paddle.create_parameter(list(start.shape), dtype, attr=attr)
    params = scope["ps"] = [scope["w"], scope["b"]]
    return eval(call, scope), params


def loss_of(paddle, params, x):
    return ((paddle.tanh(paddle.matmul(x, params[0]) + params[1]) - 0.3) ** 2).sum()


def advance(optimizer):
    if hasattr(optimizer._learning_rate, "step"):
        optimizer._learning_rate.step()


def train(paddle, optimizer, params, inputs=INPUTS):
    for x in inputs:
        loss_of(paddle, params, paddle.to_tensor(x, params[0].dtype)).backward()
        optimizer.step()
        optimizer.clear_grad()
        advance(optimizer)


def run(paddle, text):
    """The parameters and the accumulators after training, by name."""
    with paddle.utils.unique_name.guard():
        optimizer, params = build(paddle, text)
        train(paddle, optimizer, params)
    state = {**{p.name: p for p in params}, **optimizer.state_dict()}
    return {name: x.numpy().tolist() for name, x in state.items() if name != "LR_Scheduler"}


def search(paddle, text):
    """Each loss that two steps of LBFGS evaluate, and the parameters that they end with."""
    with paddle.utils.unique_name.guard():
        optimizer, params = build(paddle, text, "float64")
    losses = []

    def closure():
        optimizer.clear_grad()
        loss = loss_of(paddle, params, paddle.to_tensor(INPUTS[0]))
        loss.backward()
        losses.append(float(loss))
        return loss

    optimizer.step(closure)
    optimizer.step(closure)
    counts = [optimizer.state_dict()["state"][key] for key in ("n_iter", "func_evals")]
    return {"losses": losses, "counts": counts, "w": params[0].numpy().tolist()}


def rates(paddle, text):
    """The rates over twelve steps, then after a jump back to epoch 5."""
    scheduler = eval(text, dict(vars(paddle.optimizer.lr)))
    found = [scheduler()]
    for metric, epoch in [*((metric, None) for metric in METRICS), (1.0, 5), (1.0, None)]:
        scheduler.step(*[metric] * text.startswith("Reduce"), epoch)
        found.append(scheduler())
    return found


if __name__ == "__main__":
    import paddle

    tables = ((run, RUNS), (search, SEARCHES), (rates, SCHEDULES))
    lines = [f"{json.dumps(t)}: {json.dumps(f(paddle, t))}" for f, texts in tables for t in texts]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
