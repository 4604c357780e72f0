"""`paddle.fluid.profiler`. Scripts import it beside their training loops; it is not implemented."""

from paddleshim._unsupported import Unsupported

_ADVICE = "torch.profiler sees every operator that runs"

profiler = Unsupported("fluid.profiler.profiler", _ADVICE)
cuda_profiler = Unsupported("fluid.profiler.cuda_profiler", _ADVICE)
start_profiler = Unsupported("fluid.profiler.start_profiler", _ADVICE)
stop_profiler = Unsupported("fluid.profiler.stop_profiler", _ADVICE)
reset_profiler = Unsupported("fluid.profiler.reset_profiler", _ADVICE)
