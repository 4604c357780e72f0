"""`paddle.incubate`."""

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer

reexport(globals())

_SOURCES = {
    "incubate.jit": "inference",
    "incubate.nn.loss": "identity_loss",
    "incubate.operators": """softmax_mask_fuse softmax_mask_fuse_upper_triangle graph_send_recv
        graph_reindex graph_sample_neighbors graph_khop_sampler""",
    "incubate.optimizer": "LookAhead ModelAverage",
    "geometric": "segment_sum segment_mean segment_max segment_min",
}
_defer(globals(), {name: module for module, names in _SOURCES.items() for name in names.split()})
