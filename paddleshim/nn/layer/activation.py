"""Activation functions as layers."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import get_default_dtype
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import functional as F
from paddleshim.nn.initializer import Constant
from paddleshim.nn.layer.function_layer import FunctionLayer, alias


class _Activation(FunctionLayer):
    """An activation with no options."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)


class ReLU(_Activation):
    """`max(x, 0)`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.relu, x)


class ReLU6(_Activation):
    """`min(max(x, 0), 6)`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.relu6, x)


class Tanh(_Activation):
    """The hyperbolic tangent."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.tanh, x)


class Sigmoid(_Activation):
    """`1 / (1 + exp(-x))`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.sigmoid, x)


class LogSigmoid(_Activation):
    """`log(sigmoid(x))`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.log_sigmoid, x)


class Hardsigmoid(_Activation):
    """`x / 6 + 1 / 2`, clipped to the range from 0 to 1."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.hardsigmoid, x)


class Hardswish(_Activation):
    """`x * relu6(x + 3) / 6`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.hardswish, x)


class Swish(_Activation):
    """`x * sigmoid(x)`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.swish, x)


class Mish(_Activation):
    """`x * tanh(softplus(x))`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.mish, x)


class Softsign(_Activation):
    """`x / (1 + |x|)`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.softsign, x)


class Tanhshrink(_Activation):
    """`x - tanh(x)`."""

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.tanhshrink, x)


class Silu(FunctionLayer):
    """`x * sigmoid(x)`."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(name, _inplace=inplace)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.silu, x, self._inplace)


class GELU(FunctionLayer):
    """`x` times the normal distribution function of `x`, or its approximation by tanh."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name, _approximate=approximate)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.gelu, x, self._approximate)


class LeakyReLU(FunctionLayer):
    """`x` where it is positive, and `negative_slope * x` elsewhere."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name, _negative_slope=negative_slope)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.leaky_relu, x, self._negative_slope)


class ELU(FunctionLayer):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, _alpha=alpha)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.elu, x, self._alpha)


class CELU(FunctionLayer):
    """`x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, _alpha=alpha)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.celu, x, self._alpha)


class SELU(FunctionLayer):
    """`scale * elu(x, alpha)`."""

    def __init__(
        self,
        scale: float = 1.0507009873554805,
        alpha: float = 1.6732632423543772,
        name: str | None = None,
    ) -> None:
        super().__init__(name, _scale=scale, _alpha=alpha)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.selu, x, self._scale, self._alpha)


class Softplus(FunctionLayer):
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(name, _beta=beta, _threshold=threshold)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.softplus, x, self._beta, self._threshold)


class Hardtanh(FunctionLayer):
    """`x` clipped to the range from `min` to `max`."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, _min=min, _max=max)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.hardtanh, x, self._min, self._max)


class ThresholdedReLU(FunctionLayer):
    """`x` where it is above `threshold`, and `value` elsewhere."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(name, _threshold=threshold, _value=value)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.thresholded_relu, x, self._threshold, self._value)


class Maxout(FunctionLayer):
    """The largest of each `groups` neighbouring channels."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(name, _groups=groups, _axis=axis)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.maxout, x, self._groups, self._axis)


class Softmax(FunctionLayer):
    """`exp(x)`, scaled to sum to one along `axis`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, _axis=axis)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.softmax, x, self._axis)


class LogSoftmax(FunctionLayer):
    """The logarithm of the softmax."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, _axis=axis)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.log_softmax, x, self._axis)


class Hardshrink(FunctionLayer):
    """`x`, with zero where its magnitude is below `threshold`."""

    lambd = alias("_threshold")

    @public(aliases={"lambd": "threshold"})
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, _threshold=threshold)

    @public
    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.hardshrink, x, self._threshold)


class Softshrink(FunctionLayer):
    """`x` moved towards zero by `threshold`, and no further than zero."""

    lambd = alias("_threshold")

    @public(aliases={"lambd": "threshold"})
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, _threshold=threshold)

    @public
    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.softshrink, x, self._threshold)


class GLU(FunctionLayer):
    """The first half of `x` along `axis`, times the sigmoid of the second."""

    dim = alias("_axis")

    @public
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, _axis=axis)

    @public
    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.glu, x, self._axis)


class RReLU(FunctionLayer):
    """A leaky ReLU with slopes drawn from `lower` to `upper`, or their mean in evaluation."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(name, _lower=lower, _upper=upper)

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.rrelu, x, self._lower, self._upper, self.training)

    def _shown(self) -> dict[str, Any]:
        return {**super()._shown(), "training": self.training, "dtype": self._dtype}


class Softmax2D(_Activation):
    """The softmax over the channels of `[C, H, W]` or `[N, C, H, W]`."""

    def forward(self, x: TensorBase) -> TensorLike:
        if x.ndim not in (3, 4):
            raise AssertionError(f"Softmax2D needs a 3-D or 4-D tensor, but received {x.ndim}-D")
        return self._call(F.softmax, x, -3)


class PReLU(FunctionLayer):
    """A leaky ReLU that learns its slope: one in all, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(
            name,
            _num_parameters=num_parameters,
            _data_format=data_format,
            _init=init,
            _dtype=get_default_dtype(),
        )
        self._weight_attr = weight_attr
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, self._dtype, default_initializer=Constant(init)
        )

    def forward(self, x: TensorBase) -> TensorLike:
        return self._call(F.prelu, x, self._weight, self._data_format)


SiLU = Silu

export(globals())
