"""Resident memory over 10,000 training steps: python -m paddleshim tests/benchmarks/growth.py NAME

NAME is a function of workloads.py. Linux only.
"""

import resource
import sys
from pathlib import Path

import workloads


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


step = getattr(workloads, sys.argv[1])()
for count in range(1, 10_001):
    step()
    if count in (100, 1000, 10_000):
        print(f"after {count} steps: {resident_mb():.1f} MB")
