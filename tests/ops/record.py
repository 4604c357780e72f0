"""Record real Paddle's answers for the operator tables.

REAL_PADDLE_PYTHON tests/ops/record.py [--into FOLDER] [TABLE ...]
"""

import argparse
import json
import sys
import warnings
from pathlib import Path

import paddle

sys.path.insert(0, str(Path(__file__).parent.parent))
from ops import table


def answer(row):
    record = {
        "outputs": [table.encode(y) for y in row.run(paddle, table.eager_inputs(paddle, row))]
    }
    if "gradient" not in row.excused:
        inputs = table.eager_inputs(paddle, row, gradients=True)
        # Not paddle.grad: it fails on RNNs, and is wrong through LayerNorm, unless the weights'
        # gradients are asked for too.
        ys, seeds = table.weighted(paddle, row, row.run(paddle, inputs))
        if ys:
            paddle.autograd.backward(ys, seeds)
        found = [x.grad for x in inputs if not x.stop_gradient]
        record["gradients"] = [table.encode(grad) for grad in found]
    if "sharing" not in row.excused:
        record["shares"] = table.shares_memory(paddle, row)
    return record


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=table.names())
    parser.add_argument("--into", type=Path, default=table.HERE / "recorded")
    args = parser.parse_args()
    assert paddle.__name__ == "paddle" and paddle.__version__ == "3.3.1", "needs real Paddle 3.3.1"
    warnings.simplefilter("ignore")
    args.into.mkdir(parents=True, exist_ok=True)
    failed = 0
    for name in args.tables:
        lines = []
        for row in table.load(name):
            try:
                if row.reference is None:
                    lines.append(f"{json.dumps(row.id)}: {json.dumps(answer(row))}")
            except Exception as error:
                failed += 1
                print(f"Paddle fails on {row.id}: {' '.join(str(error).split())[:200]}")
        (args.into / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
