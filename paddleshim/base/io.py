"""`paddle.base.io`."""

from paddleshim.base.reader import DataLoader, PyReader

__all__ = ["DataLoader", "PyReader"]
