"""`paddle.profiler`, on torch's. Operators appear under torch's names."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.profiler import tables
from paddleshim.profiler.profiler import *
from paddleshim.profiler.tables import SortedKeys, SummaryView
from paddleshim.profiler.trace import TracerEventType, load_profiler_result
from paddleshim.profiler.utils import RecordEvent

_alias_module(f"{__name__}.profiler_statistic", tables)

reexport(globals())
