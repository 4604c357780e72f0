"""`parallelize` and its plans, at their longer paths."""

import sys

from paddleshim._core.namespace import alias_module
from paddleshim.distributed.auto_parallel import plans

for _name in ("parallelize", "tensor_parallel"):
    alias_module(f"{__name__}.{_name}", sys.modules[plans.__name__])
