"""A logger for training scripts."""

from __future__ import annotations

import logging
import os
import sys

from paddleshim._core.namespace import export
from paddleshim._job.environment import ParallelEnv


def setup_logger(
    output: str | None = None, name: str = "hapi", log_level: int = logging.INFO
) -> logging.Logger:
    """A logger that prints in the first process, and writes a file or folder `output` in each."""
    logger, rank = logging.getLogger(name), ParallelEnv().rank
    logger.setLevel(log_level)
    logger.propagate = False
    handlers: list[logging.Handler] = []
    if rank == 0 and not logger.handlers:
        handlers.append(logging.StreamHandler(sys.stdout))
    if output is not None:
        path = output if output.endswith((".txt", ".log")) else os.path.join(output, "log.txt")
        os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        handlers.append(logging.FileHandler(f"{path}.rank{rank}" if rank else path))
    for handler in handlers:
        fields = ("asctime", "name", "levelname", "message")
        handler.setFormatter(logging.Formatter(" - ".join(f"%({field})s" for field in fields)))
        logger.addHandler(handler)
    return logger


export(globals())
