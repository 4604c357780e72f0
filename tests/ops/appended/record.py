"""Record real Paddle's answers for the rows of its release, 1.8 or 2.6.

REAL_PADDLE_PYTHON tests/ops/appended/record.py
"""

import json
from pathlib import Path

import numpy.random  # noqa: F401 - it crashes if it is first imported after Paddle 2.6
import paddle
from rows import ROWS

release = paddle.__version__[:3]
if release != "1.8":
    paddle.enable_static()
fluid = paddle.fluid if release == "1.8" else paddle.base
lines = []
for row in ROWS[release]:
    arrays = [[x.dtype.name, x.shape, " ".join(map(str, x.ravel()))] for x in row.answer(fluid)]
    lines.append(f"{json.dumps(row.id)}: {json.dumps(arrays)}")
Path(__file__).with_name(f"{release}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
