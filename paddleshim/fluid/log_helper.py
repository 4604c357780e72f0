"""`paddle.fluid.log_helper`."""

from __future__ import annotations

import logging

from paddleshim._core.namespace import export


def get_logger(name: str, level: int, fmt: str | None = None) -> logging.Logger:
    """A logger that writes to standard error itself, and not through the root logger."""
    logger, handler = logging.getLogger(name), logging.StreamHandler()
    handler.setFormatter(logging.Formatter(fmt, "%a %b %d %H:%M:%S"))
    logger.setLevel(level)
    logger.addHandler(handler)
    logger.propagate = False
    return logger


export(globals())
