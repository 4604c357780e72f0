"""A physics-informed network for a simply supported beam, a fourth-order equation.

    u''''(x) = pi^4 sin(pi x) on [0, 1],   u = u'' = 0 at both ends,   exactly u = sin(pi x)

The derivatives are recorded with `incubate.autograd`, and the plot compares the two solutions.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import paddle
from paddle import nn
from paddle.incubate.autograd import enable_prim, forward_grad, grad

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1000)
parser.add_argument("--plot", default="beam.png")
args = parser.parse_args()

paddle.enable_static()
enable_prim()
paddle.seed(0)

net = nn.Sequential(nn.Linear(1, 24), nn.Tanh(), nn.Linear(24, 24), nn.Tanh(), nn.Linear(24, 1))
x = paddle.static.data("x", [None, 1])  # the first and the last point are the ends
u = net(2 * x - 1)
evaluation = paddle.static.default_main_program().clone(for_test=True)

u_xx = grad(forward_grad(u, x), x)
u_xxxx = grad(grad(u_xx, x), x)
residual = u_xxxx / np.pi**4 - paddle.sin(np.pi * x)
ends = paddle.concat([u[:1], u[-1:], u_xx[:1] / np.pi**2, u_xx[-1:] / np.pi**2])
loss = residual.square().mean() + ends.square().sum()
schedule = paddle.optimizer.lr.CosineAnnealingDecay(5e-3, args.steps)
paddle.optimizer.Adam(schedule).minimize(loss)

executor = paddle.static.Executor()
executor.run(paddle.static.default_startup_program())
points = np.linspace(0, 1, 32, dtype="float32")[:, None]
for step in range(args.steps):
    (value,) = executor.run(feed={"x": points}, fetch_list=[loss])
    schedule.step()
    if step % 200 == 0:
        print(f"step {step}: loss {value.item():.2e}")

grid = np.linspace(0, 1, 200, dtype="float32")[:, None]
(solution,) = executor.run(evaluation, feed={"x": grid}, fetch_list=[u])
exact = np.sin(np.pi * grid)
print(f"largest error: {np.abs(solution - exact).max():.2e}")

plt.plot(grid, exact, label="exact")
plt.plot(grid, solution, "--", label="network")
plt.xlabel("x")
plt.ylabel("deflection u")
plt.legend()
plt.savefig(args.plot)
