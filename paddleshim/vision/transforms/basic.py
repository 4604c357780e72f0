"""The base of all transforms, and those that draw no random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core.aliases import IntsLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim.vision.transforms import functional as F


class Compose:
    """Applies transforms in turn."""

    def __init__(self, transforms: Any) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        lines = "".join(f"    {transform}\n" for transform in self.transforms)
        return f"{type(self).__name__}(\n{lines})"


class BaseTransform:
    """Applies the method `_apply_KEY` to each item of a tuple, where `keys` names the items.

    Items beyond the keys pass through. What `_get_params` returns for the whole tuple is in
    `params` meanwhile.
    """

    def __init__(self, keys: Any = None) -> None:
        self.keys = ("image",) if keys is None else keys
        self.params: Any = None
        if not isinstance(self.keys, Sequence):
            raise ValueError(f"keys must be a sequence, but received {keys!r}")
        for key in self.keys:
            if self._get_apply(key) is None:
                raise NotImplementedError(f"{type(self).__name__} has no method _apply_{key}")

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        done = [self._get_apply(key)(item) for key, item in zip(self.keys, items, strict=False)]
        results = (*done, *items[len(done) :])
        return results[0] if len(results) == 1 else results

    def _get_params(self, inputs: Any) -> Any:
        return None

    def _get_apply(self, key: str) -> Any:
        return getattr(self, f"_apply_{key}", None)

    def _unsupported(self, item: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not handle all of {self.keys}")

    _apply_image = _apply_boxes = _apply_mask = _apply_coords = _unsupported


class ToTensor(BaseTransform):
    """Makes a tensor of an image. Bytes become floats from 0 to 1."""

    def __init__(self, data_format: str = "CHW", keys: Any = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, item: Any) -> Any:
        return F.to_tensor(item, self.data_format)


class Normalize(BaseTransform):
    """`(image - mean) / std` by channel. A single number stands for three channels."""

    def __init__(
        self,
        mean: Any = 0.0,
        std: Any = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Any = None,
    ) -> None:
        super().__init__(keys)
        self.mean, self.std = (
            [value] * 3 if np.isscalar(value) else value for value in (mean, std)
        )
        self.data_format, self.to_rgb = data_format, to_rgb

    def _apply_image(self, item: Any) -> Any:
        return F.normalize(item, self.mean, self.std, self.data_format, self.to_rgb)


class Transpose(BaseTransform):
    """Permutes the axes, by default from HWC to CHW. A Pillow image gives an array."""

    def __init__(self, order: Any = (2, 0, 1), keys: Any = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, item: Any) -> Any:
        return (item if F._is_tensor_image(item) else np.atleast_3d(item)).transpose(self.order)


class Resize(BaseTransform):
    """Resizes to (height, width). An int is the shorter side."""

    def __init__(self, size: IntsLike, interpolation: str = "bilinear", keys: Any = None) -> None:
        super().__init__(keys)
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, item: Any) -> Any:
        return F.resize(item, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    """Keeps the middle of an image."""

    def __init__(self, size: IntsLike, keys: Any = None) -> None:
        super().__init__(keys)
        self.size = F._pair(size)

    def _apply_image(self, item: Any) -> Any:
        return F.center_crop(item, self.size)


class Pad(BaseTransform):
    """Pads an image, as `pad` does."""

    def __init__(
        self, padding: IntsLike, fill: Any = 0, padding_mode: str = "constant", keys: Any = None
    ) -> None:
        super().__init__(keys)
        if isinstance(padding, Sequence):
            check_choice("the length of padding", len(padding), (2, 4))
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, item: Any) -> Any:
        return F.pad(item, self.padding, self.fill, self.padding_mode)


class Grayscale(BaseTransform):
    """Keeps the luminance, in one channel or three."""

    def __init__(self, num_output_channels: int = 1, keys: Any = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, item: Any) -> Any:
        return F.to_grayscale(item, self.num_output_channels)


export(globals())
