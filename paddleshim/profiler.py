"""`paddle.profiler`. Packages import it beside their training loops; it is not implemented."""

from paddleshim._unsupported import Unsupported

Profiler = Unsupported("paddle.profiler.Profiler", "torch.profiler sees every operator that runs")
