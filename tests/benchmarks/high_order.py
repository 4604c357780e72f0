"""Time building and running the 6th derivative of tanh(x) * log(x) in primitive mode.

Run it under Paddle 2.6.2 and under paddleshim. Imports are not timed.
"""

import time

import numpy as np
import paddle
from paddle.incubate.autograd import enable_prim, grad, prim2orig

paddle.enable_static()
enable_prim()
values = np.linspace(0.5, 2.0, 12).reshape(3, 4)

start = time.perf_counter()
x = paddle.static.data("x", [3, 4], "float64")
x.stop_gradient = False
y = paddle.tanh(x) * paddle.log(x)
for _ in range(6):
    y = grad(y, x)
prim2orig()
(result,) = paddle.static.Executor().run(feed={"x": values}, fetch_list=[y])
print(f"{time.perf_counter() - start:.3f} s, sum {result.sum():.6f}")
