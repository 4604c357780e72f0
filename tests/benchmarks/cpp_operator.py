"""What a call of a C++ operator costs beyond its kernel, and how long building and loading take.

The operator is `docs/examples/softcap.cc`. On one element its kernel takes no time to speak of, so
the whole call is overhead, the allocation of its result included. Times are of the processor.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import paddle
from paddle.utils.cpp_extension import load

SOURCE = str(Path(__file__).parents[2] / "docs" / "examples" / "softcap.cc")

LOAD = """
import os, sys, paddle
paddle.Tensor
start = sum(os.times()[:4])
from paddle.utils.cpp_extension import load
load(sys.argv[1], [sys.argv[2]])
print(sum(os.times()[:4]) - start)
"""


def seconds_to_load(name):
    """In a new process, with the import of `cpp_extension` and the programs that it starts."""
    command = [sys.executable, "-c", f"import paddleshim; paddleshim.install(){LOAD}", name, SOURCE]
    return float(subprocess.check_output(command))


def microseconds(call):
    return min(timeit.repeat(call, timer=time.process_time, number=2000, repeat=15)) / 2000 * 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["PADDLE_EXTENSION_DIR"]:
        print(f"first build, with the runtime  {seconds_to_load('first'):5.2f} s")
        print(f"another build                  {seconds_to_load('second'):5.2f} s")
        print(f"loading a cached build         {seconds_to_load('second'):5.2f} s")
        softcap = load("second", [SOURCE]).softcap
    paddle.set_device("cpu")
    x, tracked = paddle.ones([1]), paddle.to_tensor([1.0], stop_gradient=False)
    print(f"a call                         {microseconds(lambda: softcap(x, 2.0)):5.1f} µs")
    print(f"a call that autograd records   {microseconds(lambda: softcap(tracked, 2.0)):5.1f} µs")
    both = microseconds(lambda: softcap(tracked, 2.0).backward())
    print(f"that call and its gradient     {both:5.0f} µs")
    print(f"paddle.tanh, for comparison    {microseconds(lambda: paddle.tanh(x)):5.1f} µs")
