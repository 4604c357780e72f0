"""Dense, pooling and patch layers with torch's signatures."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim.compat.nn import functional
from paddleshim.nn.functional.pooling import avg_pool1d, avg_pool2d, avg_pool3d
from paddleshim.nn.initializer import Uniform
from paddleshim.nn.layer.function_layer import FunctionLayer
from paddleshim.nn.layer.layers import Layer


class Linear(Layer):
    """`x @ weight.T + bias`, with torch's layout and initial values."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        options = {"dtype": dtype, "device": device, "default_initializer": self._initializer()}
        self.weight = self.create_parameter([out_features, in_features], **options)
        self.bias = self.create_parameter([out_features], is_bias=True, **options) if bias else None

    def _initializer(self) -> Uniform:
        bound = self.in_features**-0.5 if self.in_features else 0.0
        return Uniform(-bound, bound)

    def reset_parameters(self) -> None:
        """Draw the initial values again."""
        for parameter in self.parameters():
            self._initializer()(parameter)

    def forward(self, input: TensorLike) -> TensorLike:
        return functional.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Softmax(FunctionLayer):
    """Softmax along `dim`, which defaults to 0 for 0, 1 or 3 axes, and otherwise to 1."""

    def __init__(self, dim: int | None = None) -> None:
        super().__init__(dim=dim)

    def forward(self, input: TensorLike) -> TensorLike:
        return functional.softmax(input, self.dim)


class Unfold(FunctionLayer):
    """Each window of an image as a column."""

    def __init__(
        self, kernel_size: IntsLike, dilation: IntsLike = 1, padding: Any = 0, stride: Any = 1
    ) -> None:
        super().__init__(kernel_size=kernel_size, dilation=dilation, padding=padding, stride=stride)

    def forward(self, input: TensorLike) -> TensorLike:
        return functional.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class _AvgPool(FunctionLayer):
    _pool: Any

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        stride = kernel_size if stride is None else stride
        super().__init__(kernel_size=kernel_size, stride=stride, padding=padding)
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad
        self.divisor_override = divisor_override

    def forward(self, input: TensorLike) -> Any:
        options: dict[str, Any] = {"exclusive": not self.count_include_pad}
        if self.divisor_override is not None:
            options["divisor_override"] = self.divisor_override
        window = self.kernel_size, self.stride, self.padding
        return self._pool(input, *window, ceil_mode=self.ceil_mode, **options)


class AvgPool1D(_AvgPool):
    """The mean of each window of a sequence. By default the padding counts towards it."""

    _pool = staticmethod(avg_pool1d)

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, count_include_pad)


class AvgPool2D(_AvgPool):
    """The mean of each window of an image. By default the padding counts towards it."""

    _pool = staticmethod(avg_pool2d)


class AvgPool3D(_AvgPool):
    """The mean of each window of a volume. By default the padding counts towards it."""

    _pool = staticmethod(avg_pool3d)


AvgPool1d, AvgPool2d, AvgPool3d = AvgPool1D, AvgPool2D, AvgPool3D

export(globals())
