"""Sharing a reader's batches among the processes of a job."""

from __future__ import annotations

import os

from paddleshim._core.namespace import export
from paddleshim.reader import Reader, batch


def distributed_batch_reader(batch_reader: Reader) -> Reader:
    """This process's share of the batches. Those too few to go round at the end are dropped."""
    count = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
    rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
    if not 0 <= rank < count:
        raise AssertionError(f"PADDLE_TRAINER_ID is {rank}, but PADDLE_TRAINERS_NUM is {count}")
    return lambda: (turn[rank] for turn in batch(batch_reader, count, drop_last=True)())


export(globals())
