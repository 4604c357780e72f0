"""The operators on LoD tensors and for the parameter server, which are refused by name."""

from paddleshim._unsupported import NO_LOD, NO_SERVER, Unsupported, mark_unsupported
from paddleshim.nn.functional import sequence_mask  # noqa: F401  (Paddle keeps a copy here)

_SEQUENCE = """concat conv enumerate expand expand_as first_step last_step pad pool reshape reverse
scatter slice softmax unpad"""

_REFUSED = [f"sequence_{name}" for name in _SEQUENCE.split()]
mark_unsupported(globals(), " ".join(_REFUSED), NO_LOD)
sparse_embedding = Unsupported("sparse_embedding", NO_SERVER)

__all__ = ["sparse_embedding"]
__all__ += _REFUSED
