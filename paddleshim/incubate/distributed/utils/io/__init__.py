"""`paddle.incubate.distributed.utils.io`."""

from paddleshim._core.namespace import reexport
from paddleshim.incubate.distributed.utils.io.dist_load import load
from paddleshim.incubate.distributed.utils.io.dist_save import save, save_for_auto_inference

reexport(globals())
