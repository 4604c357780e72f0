"""Operators that are written in C++ or CUDA, against Paddle's `paddle/extension.h`.

`paddle/include` has that header, and `paddle/libs` the runtime behind it, which asks `host` for
tensors. `build` compiles a library, `library` reads its definitions, `gradients` joins them up for
autograd, and `operators` gives each a kernel, a record and a function.
"""

from pathlib import Path

INCLUDE = Path(__file__).parent / "paddle" / "include"
LIBS = INCLUDE.parent / "libs"
