"""Features that work alone also work together: seeded small programs, under every mix of them.

Each mix is compared with the same model in eager mode.
"""

import itertools
import random

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import nn, static
from paddleshim._runtime import compiling
from paddleshim.incubate.autograd import primx

FEATURES = ("control_flow", "primitives", "amp", "gradients", "clone", "saving", "compiling")
MIXES = [
    mix for count in range(len(FEATURES) + 1) for mix in itertools.combinations(FEATURES, count)
]
STEPS = [paddle.tanh, nn.functional.silu, nn.functional.gelu, lambda x: x * x.mean(), paddle.sin]
X = np.random.default_rng(0).standard_normal((3, 4), "float32")


class Model(nn.Layer):
    def __init__(self, seed, control_flow):
        super().__init__()
        weights = np.random.default_rng(seed).standard_normal((2, 4, 4), "float32") / 2
        self.first, self.last = (nn.Linear(4, 4, nn.initializer.Assign(w)) for w in weights)
        self.steps, self.control_flow = random.Random(seed).choices(STEPS, k=3), control_flow

    def forward(self, x):
        a, b, c = self.steps
        y = a(self.first(x))
        if self.control_flow:
            y = static.nn.cond(x.sum() > 0, lambda y=y: b(y), lambda y=y: y + b(y))
            _, y = static.nn.while_loop(
                lambda i, _: i < 2, lambda i, y: [i + 1, c(y)], [paddle.zeros([]), y]
            )
        return self.last(y)


def eager(seed, control_flow):
    x = paddle.to_tensor(X, stop_gradient=False)
    y = Model(seed, control_flow)(x)
    return [y.numpy(), paddle.grad(y.sum(), x)[0].numpy()]


@pytest.mark.filterwarnings("ignore:the program runs uncompiled")
@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: "+".join(mix) or "plain")
def test_a_mix_gives_the_eager_numbers(mix, tmp_path, monkeypatch):
    seed = MIXES.index(mix)
    want = eager(seed, "control_flow" in mix)
    paddle.enable_static()
    if "compiling" in mix:  # the program is traced, and the graph is run without Inductor
        monkeypatch.setenv(compiling.SWITCH, "1")
        monkeypatch.setattr(torch, "compile", lambda graph, **_: graph)
    program, executor = static.default_main_program(), static.Executor()
    x = static.data("x", [None, 4])
    x.stop_gradient = False
    fetches = [y := Model(seed, "control_flow" in mix)(x)]
    if "primitives" in mix:
        primx.orig2prim()
    if "amp" in mix:
        static.amp.decorate(paddle.optimizer.SGD(0.0), dtype="bfloat16").minimize(y.mean())
    if "gradients" in mix:
        fetches += static.gradients(y.sum(), x)
    if "clone" in mix:
        program = program.clone(for_test="gradients" not in mix)
    executor.run(static.default_startup_program())

    def check(program, fetches):
        for _ in range(3):  # a shape is compiled when it comes again
            got = executor.run(program, {"x": X}, fetches)
        for result, expected in zip(got, want, strict=False):
            tolerance = (0.05 if "amp" in mix else 1e-5) * max(1, np.abs(expected).max())
            np.testing.assert_allclose(result, expected, atol=tolerance)
        assert "amp" not in mix or not np.allclose(got[0], want[0], rtol=0, atol=1e-5)

    check(program, [fetch.name for fetch in fetches])
    if "saving" in mix:
        static.save_inference_model(str(tmp_path / "m"), [x], [y], executor, program=program)
        loaded, _, results = static.load_inference_model(str(tmp_path / "m"), executor)
        check(loaded, results)
