#!/usr/bin/env python3
"""Count the GPU kernels that a step launches, beside its twin in plain torch. It needs no GPU.

Each torch operator that writes to the fake accelerator counts as one launch, and each number read
from it as one wait. It fails if a workload launches over 5% more than its twin, or waits more.
"""

import argparse
import collections
import sys
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.insert(0, str(Path(__file__).parents[1]))

import twins
from device import accelerator

import paddleshim
from paddleshim._core.place import set_current_device

NAMES = ["resnet50_train", "transformer_train"]
MOST = 1.05
WAIT = "_local_scalar_dense"
#: These allocate or relabel memory, and do not touch it.
FREE = ("empty", "new_empty", "_unsafe_view", "set_", "resize_")


class Counter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = collections.Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        if name == WAIT and args[0].is_cuda:
            self.counts[WAIT] += 1
            return 0.0
        results = function(*args, **(kwargs or {}))
        written = accelerator.tensors(args[:1] if name.endswith("_") else results)
        relabels = function.is_view or torch.Tag.inplace_view in function.tags
        if any(x.is_cuda for x in written) and not (relabels or name.startswith(FREE)):
            self.counts[name] += 1
        return results


def count(make):
    """The operators of the second step, since the first also makes the optimiser's state."""
    with accelerator.running(), Counter() as counter:
        step = make()
        step()
        counter.counts.clear()
        step()
    return counter.counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="functions of workloads.py")
    parser.add_argument("--verbose", action="store_true", help="list the counts that differ")
    args = parser.parse_args()
    paddleshim.install()
    import workloads

    set_current_device(accelerator.DEVICE)
    twins.DEVICE = accelerator.DEVICE
    workloads.seeded = lambda net: net  # there are no values to set
    failed = False
    print(f"{'workload':22}{'launches':>10}{'plain torch':>13}{'ratio':>8}{'waits':>8}")
    for name in args.names:
        ours, plain = (count(getattr(module, name)) for module in (workloads, twins))
        waits = ours.pop(WAIT, 0), plain.pop(WAIT, 0)
        ratio = ours.total() / plain.total()
        failed |= ratio > MOST or waits[0] > waits[1]
        print(f"{name:22}{ours.total():10}{plain.total():13}{ratio:8.2f}{waits[0]:6}:{waits[1]}")
        for operator in sorted(ours | plain) if args.verbose else ():
            if ours[operator] != plain[operator]:
                print(f"  {operator:24}{ours[operator]:6}{plain[operator]:13}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
