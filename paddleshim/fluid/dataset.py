"""`paddle.fluid.dataset`: the datasets of `paddle.distributed`, with a method for each setting."""

from __future__ import annotations

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._unsupported import hint
from paddleshim.distributed.fleet import dataset as current


class DatasetBase(current.DatasetBase):
    """Batches for some variables, from what a shell command makes of each file."""

    set_batch_size = current.DatasetBase._set_batch_size
    set_pipe_command = current.DatasetBase._set_pipe_command
    set_thread = current.DatasetBase._set_thread
    set_use_var = current.DatasetBase._set_use_var
    desc = current.DatasetBase._desc
    set_hdfs_config = set_download_cmd = set_queue_num = hint
    set_fleet_send_batch_size = set_fleet_send_sleep_seconds = hint


class QueueDataset(DatasetBase, current.QueueDataset):
    """Reads its files as it goes."""


class InMemoryDataset(DatasetBase, current.InMemoryDataset):
    """Holds its samples, and can shuffle them."""

    def set_parse_ins_id(self, parse_ins_id: bool) -> None:
        """Refused unless it is false."""
        self.init(parse_ins_id=parse_ins_id)

    def set_parse_content(self, parse_content: bool) -> None:
        """Refused unless it is false."""
        self.init(parse_content=parse_content)


class DatasetFactory:
    """Makes datasets by the names of their classes."""

    def create_dataset(self, datafeed_class: str = "QueueDataset") -> DatasetBase:
        """A new "QueueDataset" or "InMemoryDataset"."""
        classes = {kind.__name__: kind for kind in (QueueDataset, InMemoryDataset)}
        check_choice("datafeed_class", datafeed_class, classes)
        return classes[datafeed_class]()


export(globals())
