"""Layers that pad, resize and rearrange images."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, ShapeLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim.nn.functional import vision as F
from paddleshim.nn.layer.function_layer import KeywordLayer, alias


class _Pad(KeywordLayer):
    _attributes = {
        "pad": "padding",
        "mode": "_mode",
        "data_format": "_data_format",
    }
    _pad, _value = alias("padding"), alias("value")

    def __init__(
        self, dims: int, padding: Any, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        pad = [padding] * 2 * dims if isinstance(padding, int) else padding
        options = {"mode": mode, "value": value, "data_format": data_format, "name": name}
        super().__init__(F.pad, {"pad": pad, **options})


class _Rearrange(KeywordLayer):
    _attributes = {
        key: f"_{key}" for key in ("upscale_factor", "downscale_factor", "groups", "data_format")
    }

    def __init__(self, function: Any, factor: str, scope: dict[str, Any]) -> None:
        F._check_count(scope[factor], factor, scope["data_format"])
        super().__init__(function, scope)


class _Upsampling(KeywordLayer):
    def __init__(
        self,
        mode: str,
        align_corners: bool,
        size: Any,
        scale_factor: Any,
        data_format: str,
        name: str | None,
    ) -> None:
        size = [size, size] if isinstance(size, int) else size
        super().__init__(F.interpolate, locals())


class Pad1D(_Pad):
    """Pads sequences. An int pads every side."""

    def __init__(
        self,
        padding: PaddingLike,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(1, padding, mode, value, data_format, name)


class Pad2D(_Pad):
    """Pads images. An int pads every side."""

    def __init__(
        self,
        padding: PaddingLike,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(2, padding, mode, value, data_format, name)


class Pad3D(_Pad):
    """Pads volumes. An int pads every side."""

    def __init__(
        self,
        padding: PaddingLike,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(3, padding, mode, value, data_format, name)


class ZeroPad1D(Pad1D):
    """Pads sequences with zeros."""

    def __init__(self, padding: Any, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ZeroPad2D(Pad2D):
    """Pads images with zeros."""

    def __init__(self, padding: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ZeroPad3D(Pad3D):
    """Pads volumes with zeros."""

    def __init__(self, padding: Any, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad1D(Pad1D):
    """Pads sequences with a constant."""

    def __init__(
        self, padding: PaddingLike, value: float, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad2D(Pad2D):
    """Pads images with a constant."""

    def __init__(
        self, padding: PaddingLike, value: float, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad3D(Pad3D):
    """Pads volumes with a constant."""

    def __init__(
        self, padding: Any, value: float, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad1D(Pad1D):
    """Pads sequences with their mirror image."""

    def __init__(self, padding: Any, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad2D(Pad2D):
    """Pads images with their mirror image."""

    def __init__(self, padding: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad3D(Pad3D):
    """Pads volumes with their mirror image."""

    def __init__(self, padding: Any, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """Pads sequences with their edges."""

    def __init__(self, padding: Any, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """Pads images with their edges."""

    def __init__(self, padding: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """Pads volumes with their edges."""

    def __init__(self, padding: Any, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """Pads sequences by wrapping around."""

    def __init__(self, padding: Any, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """Pads images by wrapping around."""

    def __init__(self, padding: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """Pads volumes by wrapping around."""

    def __init__(self, padding: Any, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Upsample(KeywordLayer):
    """Resizes, as `interpolate` does."""

    def __init__(
        self,
        size: ShapeLike | None = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(F.interpolate, locals())


class UpsamplingNearest2D(_Upsampling):
    """Resizes images by the nearest pixel."""

    def __init__(
        self,
        size: ShapeLike | None = None,
        scale_factor: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__("nearest", False, size, scale_factor, data_format, name)


class UpsamplingBilinear2D(_Upsampling):
    """Resizes images bilinearly, with the corners aligned."""

    def __init__(
        self,
        size: ShapeLike | None = None,
        scale_factor: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__("bilinear", True, size, scale_factor, data_format, name)


class PixelShuffle(_Rearrange):
    """Spreads groups of channels over squares of pixels."""

    def __init__(
        self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(F.pixel_shuffle, "upscale_factor", locals())


class PixelUnshuffle(_Rearrange):
    """The inverse of `PixelShuffle`."""

    def __init__(
        self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(F.pixel_unshuffle, "downscale_factor", locals())


class ChannelShuffle(_Rearrange):
    """Interleaves groups of channels."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(F.channel_shuffle, "groups", locals())


class Unfold(KeywordLayer):
    """Makes a column of each window of an image."""

    def __init__(
        self,
        kernel_sizes: IntsLike,
        dilations: IntsLike = 1,
        paddings: IntsLike = 0,
        strides: IntsLike = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(F.unfold, locals())


class Fold(KeywordLayer):
    """Adds columns into their windows of an image."""

    output_size, kernel_size, stride, padding, dilation = map(alias, F._SINGULAR.values())

    @public(aliases=F._SINGULAR)
    def __init__(
        self,
        output_sizes: IntsLike,
        kernel_sizes: IntsLike,
        dilations: IntsLike = 1,
        paddings: IntsLike = 0,
        strides: IntsLike = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(F.fold, locals())


UpsamplingBilinear2d, UpsamplingNearest2d = UpsamplingBilinear2D, UpsamplingNearest2D
ZeroPad1d, ZeroPad2d, ZeroPad3d = ZeroPad1D, ZeroPad2D, ZeroPad3D
ConstantPad1d = ConstantPad1D
ConstantPad2d = ConstantPad2D
ConstantPad3d = ConstantPad3D
ReflectionPad1d = ReflectionPad1D
ReflectionPad2d = ReflectionPad2D
ReflectionPad3d = ReflectionPad3D
ReplicationPad1d = ReplicationPad1D
ReplicationPad2d = ReplicationPad2D
ReplicationPad3d = ReplicationPad3D
CircularPad1d = CircularPad1D
CircularPad2d = CircularPad2D
CircularPad3d = CircularPad3D

export(globals())
