"""Changing shapes and dtypes."""

from __future__ import annotations

from paddleshim._core import kernel
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._kernels import shape as shapes

cast = public(kernel.cast, method=True)
reshape = public(shapes.reshape, method=True)
reshape_ = inplace(reshape, rebind=True)

export(globals())
