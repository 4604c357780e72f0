"""Pooling layers."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntLike, IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim.nn.functional import pooling as F
from paddleshim.nn.layer.function_layer import KeywordLayer, alias


class _Pool(KeywordLayer):
    _attributes = {"kernel_size": "ksize", "divisor_override": "divisor"}
    kernel_size = alias("ksize")

    def extra_repr(self) -> str:
        return f"kernel_size={self.ksize}, stride={self.stride}, padding={self.padding}"


class _AdaptivePool(KeywordLayer):
    _attributes = {key: f"_{key}" for key in ("output_size", "return_mask", "data_format")}
    output_size = alias("_output_size")
    return_mask = return_indices = alias("_return_mask")


class _Unpool(_Pool):
    @public
    def forward(self, x: TensorLike, indices: Any, output_size: Any = None) -> Any:  # type: ignore[override]
        arguments = self._arguments()
        if output_size is not None:
            arguments["output_size"] = output_size
        return self._function(x, indices, **arguments)


class AvgPool1D(_Pool):
    """Average pooling over sequences."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(F.avg_pool1d, locals())


class AvgPool2D(_Pool):
    """Average pooling over images."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.avg_pool2d, locals())


class AvgPool3D(_Pool):
    """Average pooling over volumes."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.avg_pool3d, locals())


class MaxPool1D(_Pool):
    """Max pooling over sequences."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_pool1d, locals())


class MaxPool2D(_Pool):
    """Max pooling over images."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_pool2d, locals())


class MaxPool3D(_Pool):
    """Max pooling over volumes."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_pool3d, locals())


class LPPool1D(_Pool):
    """Power-sum pooling over sequences."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(F.lp_pool1d, locals())


class LPPool2D(_Pool):
    """Power-sum pooling over images."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.lp_pool2d, locals())


class AdaptiveAvgPool1D(_AdaptivePool):
    """Average pooling of sequences to a given size."""

    def __init__(self, output_size: IntLike, name: str | None = None) -> None:
        super().__init__(F.adaptive_avg_pool1d, locals())


class AdaptiveAvgPool2D(_AdaptivePool):
    """Average pooling of images to a given size."""

    def __init__(
        self, output_size: IntsLike, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(F.adaptive_avg_pool2d, locals())


class AdaptiveAvgPool3D(_AdaptivePool):
    """Average pooling of volumes to a given size."""

    def __init__(
        self, output_size: IntsLike, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(F.adaptive_avg_pool3d, locals())


class AdaptiveMaxPool1D(_AdaptivePool):
    """Max pooling of sequences to a given size."""

    @public(aliases=F._INDICES)
    def __init__(
        self, output_size: IntsLike, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(F.adaptive_max_pool1d, locals())


class AdaptiveMaxPool2D(_AdaptivePool):
    """Max pooling of images to a given size."""

    @public(aliases=F._INDICES)
    def __init__(
        self, output_size: IntsLike, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(F.adaptive_max_pool2d, locals())


class AdaptiveMaxPool3D(_AdaptivePool):
    """Max pooling of volumes to a given size."""

    @public(aliases=F._INDICES)
    def __init__(
        self, output_size: IntsLike, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(F.adaptive_max_pool3d, locals())


class FractionalMaxPool2D(_AdaptivePool):
    """Fractional max pooling over images."""

    def __init__(
        self,
        output_size: IntsLike,
        kernel_size: IntsLike | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(F.fractional_max_pool2d, locals())


class FractionalMaxPool3D(_AdaptivePool):
    """Fractional max pooling over volumes."""

    def __init__(
        self,
        output_size: IntsLike,
        kernel_size: IntsLike | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(F.fractional_max_pool3d, locals())


class MaxUnPool1D(_Unpool):
    """A partial inverse of `MaxPool1D`."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        data_format: str = "NCL",
        output_size: IntsLike | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_unpool1d, locals())


class MaxUnPool2D(_Unpool):
    """A partial inverse of `MaxPool2D`."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        data_format: str = "NCHW",
        output_size: IntsLike | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_unpool2d, locals())


class MaxUnPool3D(_Unpool):
    """A partial inverse of `MaxPool3D`."""

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: PaddingLike = 0,
        data_format: str = "NCDHW",
        output_size: IntsLike | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_unpool3d, locals())


LPPool1d, LPPool2d = LPPool1D, LPPool2D
AdaptiveMaxPool1d, AdaptiveMaxPool2d = AdaptiveMaxPool1D, AdaptiveMaxPool2D
AdaptiveMaxPool3d, AdaptiveAvgPool3d = AdaptiveMaxPool3D, AdaptiveAvgPool3D
AdaptiveAvgPool1d, AdaptiveAvgPool2d = AdaptiveAvgPool1D, AdaptiveAvgPool2D
MaxUnpool1d, MaxUnpool2d, MaxUnpool3d = MaxUnPool1D, MaxUnPool2D, MaxUnPool3D

export(globals())
