"""Builds the operator in softcap.cc, and compares it and its derivatives with a formula.

    paddleshim run docs/examples/cpp_operator.py

It needs a C++ compiler and the `ninja` extra, and nvcc on a machine with a GPU.
"""

from pathlib import Path

import paddle
from paddle.utils.cpp_extension import load

here = Path(__file__).parent
sources = [here / "softcap.cc"]
if paddle.is_compiled_with_cuda():
    sources.append(here / "softcap.cu")
ops = load("softcap", [str(source) for source in sources])


def derivatives(function):
    x = paddle.linspace(-5, 5, 11, dtype="float64")
    x.stop_gradient = False
    y = function(x)
    (slope,) = paddle.grad(y, x, create_graph=True)
    (curvature,) = paddle.grad(slope, x)
    return paddle.stack([y, slope, curvature])


built = derivatives(lambda x: ops.softcap(x, limit=2.0))
formula = derivatives(lambda x: 2 * paddle.tanh(x / 2))
print(f"largest difference: {float((built - formula).abs().max()):.1e}")
