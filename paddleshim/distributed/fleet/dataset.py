"""Datasets of local files, for `Executor.train_from_dataset`.

One thread reads the files in order, so the numbers of threads and of queues are hints.
"""

from __future__ import annotations

import os
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim._formats import slot_files
from paddleshim._formats.slot_files import Sample
from paddleshim._ir.scope import DenseTensor
from paddleshim._ir.variable import Variable
from paddleshim._job.group import get_rank, get_world_size
from paddleshim._unsupported import NO_SERVER, check_options, hint, refuse, require
from paddleshim.distributed.objects import all_gather_object
from paddleshim.reader import batch

_LOCAL = "copy the files to this machine"
#: What only tunes threads, servers and the client of a file system.
_HINTS = """queue_num fleet_send_batch_size fleet_send_sleep_seconds candidate_size fs_name fs_ugi
download_cmd data_feed_type"""
#: What is refused unless it is off.
_FOR_SERVERS = "input_type parse_ins_id parse_content fea_eval"


class DatasetBase:
    """Batches for the variables `use_var`, from what `pipe_command` makes of each file."""

    def __init__(self) -> None:
        self.filelist: list[str] = []
        self.thread_num = self.batch_size = 1
        self.pipe_command = "cat"
        self.use_var: list[Variable] = []

    def init(self, **kwargs: Any) -> None:
        """Set `batch_size`, `thread_num`, `use_var` and `pipe_command`."""
        honoured = "batch_size thread_num use_var pipe_command"
        check_options("a dataset", kwargs, f"{honoured} merge_size {_FOR_SERVERS}", _HINTS)
        require(kwargs.get("merge_size", -1) <= 0, "merge_size", NO_SERVER)
        for name in _FOR_SERVERS.split():
            require(not kwargs.get(name), name, NO_SERVER)
        if kwargs.get("batch_size", 1) < 1:
            raise ValueError(f"batch_size must be positive, but is {kwargs['batch_size']}")
        for slot in kwargs.get("use_var", ()):
            if slot._spec.dtype not in (torch.float32, torch.int64):
                raise ValueError(f"a dataset holds float32 and int64, but was given {slot}")
        vars(self).update({name: kwargs[name] for name in honoured.split() if name in kwargs})

    update_settings = _init_distributed_settings = init

    def set_filelist(self, filelist: Iterable[str | os.PathLike[str]]) -> None:
        """Read these files."""
        paths = [os.fspath(path) for path in filelist]
        for path in paths:
            require(not path.startswith(("hdfs:", "afs:")), f"reading {path}", _LOCAL)
        self.filelist = paths

    def _set_batch_size(self, batch_size: int) -> None:
        self.init(batch_size=batch_size)

    def _set_thread(self, thread_num: int) -> None:
        self.init(thread_num=thread_num)

    def _set_use_var(self, var_list: Sequence[Variable]) -> None:
        self.init(use_var=[*self.use_var, *var_list])

    def _set_pipe_command(self, pipe_command: str) -> None:
        self.init(pipe_command=pipe_command)

    _set_hdfs_config = _set_download_cmd = _set_queue_num = hint

    def _desc(self) -> str:
        slots = [slot.name for slot in self.use_var]
        return f"batch_size: {self.batch_size}\npipe_command: {self.pipe_command!r}\nslots: {slots}"

    def _read(self) -> Iterator[Sample]:
        if not self.use_var:
            raise ValueError("the dataset has no variables to fill; give it use_var")
        for path in self.filelist:
            yield from slot_files.samples(path, self.pipe_command, self.use_var)

    def _samples(self) -> Iterable[Sample]:
        return self._read()

    def _feeds(self, drop_last: bool = False) -> Iterator[dict[str, DenseTensor]]:
        for samples in batch(self._samples, self.batch_size, drop_last)():
            yield slot_files.feed(samples, self.use_var)


class QueueDataset(DatasetBase):
    """Reads its files as it goes, so they need not fit in memory."""

    def local_shuffle(self, *args: object, **kwargs: object) -> None:
        """Refused, as in Paddle."""
        refuse("shuffling a QueueDataset", "use an InMemoryDataset")

    global_shuffle = local_shuffle


def _from_all(item: Any) -> list[Any]:
    """What each process of the job gives."""
    items: list[Any] = []
    all_gather_object(items, item) if get_world_size() > 1 else items.append(item)
    return items


class InMemoryDataset(DatasetBase):
    """Holds the samples that `load_into_memory` has read, and can shuffle them."""

    def __init__(self) -> None:
        super().__init__()
        self._held: list[Sample] = []

    def _samples(self) -> Iterable[Sample]:
        return self._held

    def load_into_memory(self, is_shuffle: bool = False) -> None:
        """Add the samples of the files.

        As in Paddle, a slot with a LoD level loses its zeros, unless it has nothing else.
        """
        sparse = [at for at, slot in enumerate(self.use_var) if slot.lod_level]
        samples = list(self._read())
        for sample in samples:
            for at in sparse:
                sample[at] = [value for value in sample[at] if abs(value) >= 1e-6] or [0]
        self._held += samples
        if is_shuffle:
            self.local_shuffle()

    def preload_into_memory(self, thread_num: int | None = None) -> None:
        """`load_into_memory`, so that `wait_preload_done` has nothing to wait for."""
        self.load_into_memory()

    wait_preload_done = hint

    def local_shuffle(self) -> None:
        """Put this process's samples in a random order."""
        random.Random(int(torch.randint(2**62, (), device="cpu"))).shuffle(self._held)

    def global_shuffle(self, fleet: object = None, thread_num: int = 12) -> None:
        """With a `fleet`, deal the samples of all processes out evenly. Then shuffle them."""
        self.local_shuffle()
        if fleet is not None and (count := get_world_size()) > 1:
            held, self._held = self._held, []
            for rank in range(count):  # a share at a time, so that no process holds everything
                shares = _from_all(held[(rank - get_rank()) % count :: count])
                if rank == get_rank():
                    self._held = [sample for share in shares for sample in share]
            self.local_shuffle()

    def release_memory(self) -> None:
        """Forget the samples."""
        self._held = []

    def get_memory_data_size(self, fleet: object = None) -> int:
        """The number of samples in this process, or with a `fleet` in all of them."""
        return len(self._held) if fleet is None else sum(_from_all(len(self._held)))

    get_shuffle_data_size = get_memory_data_size


export(globals())
