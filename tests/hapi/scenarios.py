"""Runs of `Model`, `summary` and `flops`, with what they print.

Run by real Paddle, this file writes its answers to `scenarios.json`.
"""

import contextlib
import io
import json
import os
import re
import tempfile

import numpy as np

SCENARIOS = {}


def scenario(function):
    def run(paddle):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), paddle.utils.unique_name.guard():
            figures = function(paddle)
        kept = r"(step|Epoch|Eval|Predict|Total|Trainable|Non|Input|Forw|Params|Est|[-=+|]| +\w)"
        lines = [line for line in printed.getvalue().splitlines() if re.match(kept, line)]
        return {"figures": figures, "lines": [re.sub(r" - \d+.?s/step.*", "", s) for s in lines]}

    SCENARIOS[function.__name__] = run
    return run


def dataset(paddle, count=22):
    random = np.random.default_rng(count)
    x = random.normal(size=[count, 4]).astype("float32")
    y = x[:, :3].argmax(1).astype("int64")[:, None]

    class Rows(paddle.io.Dataset):
        def __len__(self):
            return count

        def __getitem__(self, index):
            return x[index], y[index]

    return Rows()


def model(paddle, rate=0.05, **options):
    def linear(*shape):
        values = np.random.default_rng(shape[0]).normal(size=shape).astype("float32")
        return paddle.nn.Linear(*shape, paddle.nn.initializer.Assign(values))

    net = paddle.nn.Sequential(linear(4, 5), paddle.nn.Tanh(), linear(5, 3))
    spec = paddle.static.InputSpec
    made = paddle.Model(net, spec([None, 4], name="x"), spec([None, 1], "int64", "y"))
    optimizer = paddle.optimizer.Adam(rate, parameters=net.parameters())
    made.prepare(optimizer, paddle.nn.CrossEntropyLoss(), paddle.metric.Accuracy((1, 2)), **options)
    return made


def results(paddle, trained):
    found = trained.evaluate(dataset(paddle, 9), 4, log_freq=2)
    (scores,) = trained.predict(dataset(paddle, 3), 2, stack_outputs=True, verbose=0)
    return [*found["loss"], found["acc_top1"], found["acc_top2"], *scores.ravel().tolist()]


@scenario
def shuffled_with_a_schedule_and_evaluation(paddle):
    trained = model(paddle, paddle.optimizer.lr.StepDecay(0.1, 4, 0.5))
    trained.fit(dataset(paddle), dataset(paddle, 9), (4, 3), epochs=3, eval_freq=2, log_freq=4)
    return results(paddle, trained)


@scenario
def accumulated_for_some_iterations(paddle):
    trained = model(paddle)
    trained.fit(dataset(paddle), batch_size=3, accumulate_grad_batches=3, num_iters=11, log_freq=5)
    return results(paddle, trained)


@scenario
def plateau_and_early_stop(paddle):
    trained = model(paddle, 1.0)

    class Apply(paddle.callbacks.Callback):
        """Paddle reports a reduced rate, but goes on with the old one until it is set."""

        def on_eval_end(self, logs=None):
            self.model._optimizer.set_lr(self.model._optimizer.get_lr())

    callbacks = [
        paddle.callbacks.ReduceLROnPlateau(factor=0.5, patience=1, cooldown=1, min_delta=0.5),
        *([Apply()] if __name__ == "__main__" else []),
        paddle.callbacks.EarlyStopping("acc_top1", patience=4, min_delta=0.3),
    ]
    data = dataset(paddle), dataset(paddle, 9)
    trained.fit(*data, batch_size=11, epochs=20, verbose=0, callbacks=callbacks)
    return [trained._optimizer.get_lr(), *results(paddle, trained)]


@scenario
def resumed(paddle):
    with tempfile.TemporaryDirectory() as folder:
        with paddle.utils.unique_name.guard():
            first = model(paddle)
            first.fit(dataset(paddle), None, 8, 3, save_dir=folder, save_freq=2, drop_last=True)
        print("Params in", *sorted(os.listdir(folder)))
        second = model(paddle)
        second.load(os.path.join(folder, "final"))
    second.fit(dataset(paddle), batch_size=8, shuffle=False)
    return results(paddle, second)


@scenario
def single_batches(paddle):
    trained, (x, y) = model(paddle, amp_configs="O0"), dataset(paddle)[:6]
    (first,), (accuracies,) = trained.train_batch([x], [y], update=False)
    trained.train_batch([x], [y])
    (second,), _ = trained.eval_batch([x], [y])
    return [float(first), float(second), *accuracies, *trained.predict_batch([x])[0][0].tolist()]


@scenario
def summaries(paddle):
    nn = paddle.nn

    class Tagger(nn.Layer):
        def __init__(self):
            super().__init__()
            self.table, self.rnn = nn.Embedding(1000, 8), nn.LSTM(8, 4, 2)
            self.table.weight.trainable = False

        def forward(self, ids, offset):
            return self.rnn(self.table(ids) + offset)

    found = [
        paddle.summary(paddle.vision.models.LeNet(), (None, 1, 28, 28)),
        paddle.summary(Tagger(), [(2, 5), (8,)], ["int64", "float32"]),
        paddle.summary(nn.BatchNorm1D(3), input=paddle.ones([2, 3])),
        model(paddle).summary(),
    ]
    return [int(count) for totals in found for count in totals.values()]


@scenario
def operation_counts(paddle):
    nn = paddle.nn

    def count_tanh(layer, inputs, outputs):
        layer.total_ops += 3 * int(inputs[0].numel())

    convolutions = [nn.Conv2D(2, 4, 3, groups=2), nn.Conv2DTranspose(4, 3, 2, bias_attr=False)]
    rest = [nn.BatchNorm2D(3), nn.LeakyReLU(), nn.AvgPool2D(2), nn.AdaptiveAvgPool2D(2), nn.Tanh()]
    net = nn.Sequential(*convolutions, *rest, nn.Flatten(), nn.Linear(12, 2))
    return [paddle.flops(net, [2, 2, 9, 9], {nn.Tanh: count_tanh}, print_detail=True)]


if __name__ == "__main__":
    import paddle

    paddle.Tensor.__int__ = lambda x: int(x.item())  # its own fails on recent numpy, in `flops`
    with open(os.path.splitext(__file__)[0] + ".json", "w") as file:
        answers = {name: run(paddle) for name, run in SCENARIOS.items()}
        json.dump(answers, file, indent=0, default=float)
