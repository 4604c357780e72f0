"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.nn.functional import relu
from paddleshim.tensor.manipulation import concat, flatten
from paddleshim.vision.models._parts import chain, classic_dropout
from paddleshim.vision.models._weights import variant

#: For each version: the first convolution's channels, size, stride and padding, and the modules
#: that come after a pooling.
_VERSIONS = {"1.0": ((96, 7, 2, 0), (1, 4, 8)), "1.1": ((64, 3, 2, 1), (1, 3, 5))}
_SQUEEZED = 16, 16, 32, 32, 48, 48, 64, 64


class _Fire(nn.Layer):
    def __init__(self, inputs: int, narrow: int) -> None:
        super().__init__()
        shapes = (inputs, narrow, 1), (narrow, 4 * narrow, 1), (narrow, 4 * narrow, 3)
        self._conv, self._conv_path1, self._conv_path2 = (
            chain(_conv=nn.Conv2D(*shape, padding=shape[2] // 2), relu=nn.ReLU())
            for shape in shapes
        )

    def forward(self, x: TensorLike) -> TensorLike:
        x = self._conv(x)
        return concat([self._conv_path1(x), self._conv_path2(x)], 1)


class SqueezeNet(nn.Layer):
    """Eight modules that squeeze and then expand the channels. `version` is "1.0" or "1.1"."""

    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        if version not in _VERSIONS:
            raise AssertionError(f"version must be one of {list(_VERSIONS)}, not {version!r}")
        self.version, self.num_classes, self.with_pool = version, num_classes, with_pool
        (channels, *window), self._after_pooling = _VERSIONS[version]
        self._conv, self._pool = nn.Conv2D(3, channels, *window), nn.MaxPool2D(3, 2)
        for number, narrow in enumerate(_SQUEEZED, start=1):
            self.add_sublayer(f"_conv{number}", _Fire(channels, narrow))
            channels = 8 * narrow
        if num_classes > 0:
            self._drop, self._conv9 = classic_dropout(0.5), nn.Conv2D(channels, num_classes, 1)
        self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: TensorLike) -> TensorLike:
        x = relu(self._conv(inputs))
        for number in range(1, len(_SQUEEZED) + 1):
            x = self._pool(x) if number in self._after_pooling else x
            x = getattr(self, f"_conv{number}")(x)
        x = self._conv9(self._drop(x)) if self.num_classes > 0 else x
        return flatten(self._avg_pool(relu(x)), 1) if self.with_pool else x


squeezenet1_0 = variant("squeezenet1_0", SqueezeNet, "1.0")
squeezenet1_1 = variant("squeezenet1_1", SqueezeNet, "1.1")

export(globals())
