"""`paddle.base.reader`: the loaders of data."""

from paddleshim.fluid.reader import DataLoader, PyReader
from paddleshim.io.delivery import use_pinned_memory

__all__ = ["DataLoader", "PyReader", "use_pinned_memory"]
