"""How far above its starting memory a process peaks while it loads 1 GB of weights. Linux only.

python tests/benchmarks/checkpoint_memory.py [--gigabytes N]
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import paddleshim as paddle

LIMIT, LAYERS = 1.3, 64
LOADERS = {
    "paddle.load": lambda stem: paddle.load(f"{stem}.pdparams"),
    "paddle.load, one tensor": lambda stem: paddle.load(f"{stem}.whole"),
    "paddle.load, protocol 2": lambda stem: paddle.load(f"{stem}.old"),
    "load_program_state": paddle.static.load_program_state,
    "load_inference_model": lambda stem: paddle.static.load_inference_model(stem, None),
    "jit.load": paddle.jit.load,
    "create_predictor": lambda stem: paddle.inference.create_predictor(
        paddle.inference.Config(f"{stem}.json", f"{stem}.pdiparams")
    ),
}


def memory(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def write(stem, size):
    width = int((size / 4 / LAYERS) ** 0.5)
    network = paddle.nn.Sequential(*(paddle.nn.Linear(width, width) for _ in range(LAYERS)))
    paddle.save(network.state_dict(), f"{stem}.pdparams")
    paddle.save(network.state_dict(), f"{stem}.old", protocol=2)
    paddle.jit.save(network, stem, [paddle.static.InputSpec([None, width])])
    del network
    paddle.save(paddle.ones([size // 4]), f"{stem}.whole")


def measure(loader, stem):
    start = memory("VmRSS")
    LOADERS[loader](stem)
    print(memory("VmHWM") - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1.0)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    paddle.set_device("cpu")
    if options.measure:
        return measure(*options.measure)
    size, peaks = int(options.gigabytes * 1e9), []
    with tempfile.TemporaryDirectory() as folder:
        write(stem := f"{folder}/model", size)
        for loader in LOADERS:
            peaks.append(
                int(subprocess.check_output([sys.executable, __file__, "--measure", loader, stem]))
            )
            print(f"{loader:26} {peaks[-1] / 1e9:.2f} GB", flush=True)
    return max(peaks) > LIMIT * size


if __name__ == "__main__":
    sys.exit(main())
