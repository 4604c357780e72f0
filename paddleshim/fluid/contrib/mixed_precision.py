"""`paddle.static.amp`, with the older form of `decorate`."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.static.amp import AutoMixedPrecisionLists, CustomOpLists, fp16_guard
from paddleshim.static.amp import _decorate_by_flags as decorate

reexport(globals())
