"""`paddle.io`: datasets, samplers and loaders."""

from paddleshim._core.namespace import reexport
from paddleshim.io.collate import default_collate_fn
from paddleshim.io.dataset import *
from paddleshim.io.reader import DataLoader
from paddleshim.io.sampler import *
from paddleshim.io.workers import get_worker_info

reexport(globals())
