"""The operators on LoD tensors and for the parameter server, which are refused by name."""

from paddleshim._unsupported import Unsupported
from paddleshim.nn.functional import sequence_mask  # noqa: F401  (Paddle keeps a copy here)

LOD_ADVICE = "there are no LoD tensors; pad the sequences, and pass their lengths"
SERVER_ADVICE = "there is no parameter server; train with paddle.distributed's data parallelism"

_SEQUENCE = """concat conv enumerate expand expand_as first_step last_step pad pool reshape reverse
scatter slice softmax unpad"""

sparse_embedding = Unsupported("sparse_embedding", SERVER_ADVICE)
_REFUSED = [f"sequence_{name}" for name in _SEQUENCE.split()]
globals().update({name: Unsupported(name, LOD_ADVICE) for name in _REFUSED})

__all__ = ["sparse_embedding"]
__all__ += _REFUSED
