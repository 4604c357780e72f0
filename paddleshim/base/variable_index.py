"""`paddle.base.variable_index`: subscripts as functions."""

from paddleshim.tensor.indexing import __getitem__ as _getitem_static
from paddleshim.tensor.indexing import setitem as _setitem_static

__all__ = ["_getitem_static", "_setitem_static"]
