"""One process of a job. The arguments name modules of checks, or single checks as `module.name`."""

import importlib
import sys

from paddleshim import distributed as dist

if __name__ == "__main__":
    for argument in sys.argv[1:]:
        module, _, name = argument.partition(".")
        checks = importlib.import_module(module)
        for check in [getattr(checks, name)] if name else checks.CHECKS:
            print(check.__name__, flush=True)
            check(dist.get_rank())
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} agrees\n", end="")
