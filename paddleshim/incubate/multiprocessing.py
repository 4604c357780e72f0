"""`paddle.incubate.multiprocessing`: the standard module, whose queues can carry tensors."""

import multiprocessing
from multiprocessing import *  # noqa: F403

__all__ = list(multiprocessing.__all__)
