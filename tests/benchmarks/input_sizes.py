"""The peak memory of a predictor over 2,000 input sizes in random order. Linux only.

PYTHONPATH=PACKAGES python -m paddleshim tests/benchmarks/input_sizes.py
"""

import itertools
import random
import resource

import numpy as np
import pages
import real_models

sizes = list(itertools.product(range(1, 5), [3], [48], range(32, 532)))
random.Random(0).shuffle(sizes)
run = real_models.predictor(pages.model_folder("rec"))
for count, size in enumerate(sizes, start=1):
    run(np.zeros(size, "float32"))
    if count % 500 == 0:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"after {count} sizes: {peak:.0f} MB", flush=True)
