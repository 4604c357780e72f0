"""`paddle.io.dataloader`: the deep paths, such as `dataloader.collate`, that packages import."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim.io import *  # noqa: F403
from paddleshim.io import collate, dataset, reader, sampler, workers

__path__: list[str] = []

for _name, _module in {
    "batch_sampler": sampler,
    "collate": collate,
    "dataloader_iter": reader,
    "dataset": dataset,
    "sampler": sampler,
    "worker": workers,
}.items():
    _alias_module(f"{__name__}.{_name}", _module)
