"""Second names for functions, and keywords that do not follow the common rules."""

from __future__ import annotations

from paddleshim._core.kernel import Function
from paddleshim._core.tensor import TensorBase

#: `aliases` for a function whose torch namesake also returns indices. Paddle refuses torch's
#: keywords there, since code that uses them would unpack the wrong thing.
NO_TORCH_KEYWORDS = {"input": "", "other": "", "dim": ""}


def synonym(function: Function, name: str) -> Function:
    """Attach a public function to Tensor and Variable under a further name, and return it."""
    setattr(TensorBase, name, function)
    return function


def into(out: TensorBase | None, result: TensorBase) -> TensorBase:
    """Deliver a result, for the functions whose `out` may also be given by position."""
    if out is None:
        return result
    out._receive(result)
    return out
