"""How much of each workload's step is in torch's matrix products, convolutions and attention.

Nothing that paddleshim or a compiler does around those can gain more than the rest of the step.

    PYTHONPATH=PACKAGES python -m paddleshim tests/benchmarks/bounds.py llama_decode ocr_detect
"""

import re
import sys
import time

import real_models
import torch
import workloads

STEPS = 10
HEAVY = re.compile(r"\w+::(b?mm|addmm|matmul|_linear_pointwise|\w*conv\w*|_scaled_dot_product\w*)")


def heavy_times(event):
    if HEAVY.fullmatch(event.name):
        return [event.cpu_time_total / 1e3]
    return [ms for child in event.cpu_children for ms in heavy_times(child)]


def measure(step):
    """The quickest step, and the sum of each heavy call's quickest time, in milliseconds."""
    whole, heavy = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        whole.append((time.perf_counter() - start) * 1e3)
        with torch.profiler.profile() as profile:
            step()
        outermost = [event for event in profile.events() if event.cpu_parent is None]
        heavy.append([ms for event in outermost for ms in heavy_times(event)])
    return min(whole), sum(map(min, zip(*heavy, strict=True)))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:]:
        step = (getattr(workloads, name, None) or getattr(real_models, name))()
        for _ in range(3):
            step()
        whole, heavy = measure(step)
        print(f"{name:20}{whole:8.1f} ms, of which {heavy:6.1f} or {heavy / whole:4.0%} is heavy")
