"""How much longer `import paddle` takes than `import torch`: the median of fresh processes."""

import statistics
import subprocess
import sys

SCRIPT = """
import time, torch
start = time.perf_counter()
import paddleshim
paddleshim.install()
import paddle
print(time.perf_counter() - start)
"""

if __name__ == "__main__":
    times = [float(subprocess.check_output([sys.executable, "-c", SCRIPT])) for _ in range(9)]
    print(f"{statistics.median(times):.2f} s")
