"""DeepXDE on its paddle backend: a physics-informed network for a 2-D Poisson problem (second
derivatives).
"""

import os

import _kit as kit
import numpy as np

os.environ["DDE_BACKEND"] = "paddle"
import deepxde as dde
import paddle


def residual(x, u):
    laplacian = dde.grad.hessian(u, x, i=0, j=0) + dde.grad.hessian(u, x, i=1, j=1)
    return laplacian + paddle.sin(np.pi * x[:, :1]) * paddle.sin(np.pi * x[:, 1:])


square = dde.geometry.Rectangle([0, 0], [1, 1])
inside = kit.rng("inside").uniform(0.05, 0.95, (40, 2))
along = np.linspace(0.1, 0.9, 5)
edges = [(side, t) for side in (0, 1) for t in along] + [
    (t, side) for side in (0, 1) for t in along
]
conditions = [
    dde.icbc.DirichletBC(square, lambda x: 0, lambda x, edge: edge and x[0] < 0.99),
    dde.icbc.NeumannBC(square, lambda x: x[:, 1:], lambda x, edge: edge and x[0] > 0.99),
]
problem = dde.data.PDE(
    square, residual, conditions, anchors=np.vstack([inside, edges]).astype("float32")
)

net = dde.nn.FNN([2, 24, 24, 1], "tanh", "Glorot normal")
state = kit.fill(net, gain=1.5)
model = dde.Model(problem, net)
model.compile("adam", lr=2e-3)
before = kit.snapshot(net)
first = model.predict(inside.astype("float32"), operator=residual)
history, _ = model.train(iterations=3, display_every=1)
kit.emit(
    state=state,
    residual=kit.sample(first),
    loss=history.loss_train,
    moved=kit.moved(net, before),
    solution=kit.sample(model.predict(inside)),
)
