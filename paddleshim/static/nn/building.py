"""What the layer functions share: naming parameters, and activations given by name."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim._core import unique_name
from paddleshim._core.aliases import TensorLike
from paddleshim._core.arguments import NotATensorError
from paddleshim._core.errors import check_choice
from paddleshim._core.tensor import TensorBase
from paddleshim.framework.parameter import make_parameter
from paddleshim.nn import functional
from paddleshim.tensor import math

_PLAIN = "celu elu gelu mish relu relu6 selu sigmoid silu softmax softplus softshrink softsign"

#: By the names of the legacy operators, and with their defaults.
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(functional, name) for name in _PLAIN.split()},
    **{name: getattr(math, name) for name in ("abs", "exp", "log", "sqrt", "square", "stanh")},
    "brelu": functools.partial(functional.hardtanh, min=0.0, max=24.0),
    "hard_shrink": functional.hardshrink,
    "hard_sigmoid": functools.partial(functional.hardsigmoid, slope=0.2),
    "hard_swish": functional.hardswish,
    "leaky_relu": functools.partial(functional.leaky_relu, negative_slope=0.02),
    "log_softmax": functional.log_softmax,
    "logsigmoid": functional.log_sigmoid,
    "soft_relu": lambda x: math.log1p(math.exp(x.clip(-40.0, 40.0))),
    "swish": functional.swish,
    "tanh": math.tanh,
    "tanh_shrink": functional.tanhshrink,
    "thresholded_relu": functional.thresholded_relu,
}


def activate(x: TensorLike, act: str | None) -> Any:
    """Apply the activation of that name, if there is one."""
    if act is None:
        return x
    if not isinstance(act, str):
        raise TypeError(f"an activation is given by its name, but received {act!r}")
    check_choice("the activation", act, _ACTIVATIONS)
    return _ACTIVATIONS[act](x)


def channels(x: TensorLike, data_format: str) -> int:
    """The size of the channel axis."""
    if x.ndim < 2:
        raise ValueError(f"the input needs a batch and a channel axis, but has the shape {x.shape}")
    return int(x.shape[1 if data_format[1] == "C" else -1])


class Owner:
    """One call of a layer function. Its parameters are `fc_0.w_0`, `fc_0.b_0` and so on."""

    def __init__(self, kind: str, name: str | None, like: Any) -> None:
        if not isinstance(like, TensorBase):
            raise NotATensorError(f"{kind}() needs a Tensor, but received {type(like).__name__}")
        self.name = name or unique_name.generate(kind)
        self.dtype = like._spec.dtype

    def weight(self, shape: Sequence[int], attr: Any, initializer: Any = None) -> Any:
        """A parameter, or None if `attr` is False."""
        return make_parameter(self.name, shape, self.dtype, attr, False, initializer)

    def bias(self, shape: Sequence[int], attr: Any) -> Any:
        """A parameter that starts at zero, or None if `attr` is False."""
        return make_parameter(self.name, shape, self.dtype, attr, True)

    def widened(self) -> Owner:
        """Keep parameters in single precision even if the input is in half."""
        self.dtype = torch.promote_types(self.dtype, torch.float32)
        return self
