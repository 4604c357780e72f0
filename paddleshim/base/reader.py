"""`paddle.base.reader`: the loaders of data."""

from paddleshim.fluid.reader import DataLoader, PyReader

__all__ = ["DataLoader", "PyReader"]
