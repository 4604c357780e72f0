"""Random transforms. They draw from `random` and `numpy.random` as Paddle's do, so seeds agree."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddleshim._core.aliases import IntsLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._ir import callbacks
from paddleshim._kernels.axes import AssertedError
from paddleshim.tensor import conversion
from paddleshim.vision.transforms import functional as F
from paddleshim.vision.transforms.basic import BaseTransform, Compose

_ATTEMPTS = 10


def _check_interval(name: str, interval: Any, low: float = 0, high: float = math.inf) -> None:
    if np.shape(interval) != (2,) or not low <= interval[0] <= interval[1] <= high:
        raise AssertedError(f"{name} must be in order and from {low} to {high}, but is {interval}")


def _around(
    name: str, value: Any, centre: float = 0, low: float = -math.inf, high: float = math.inf
) -> Any:
    """An interval, given as itself or as its reach from `centre`."""
    if isinstance(value, (int, float, np.number)):
        value = max(centre - value, low), min(centre + value, high)
    elif not isinstance(value, (list, tuple)):
        raise TypeError(f"{name} must be a number or a pair, but received {value!r}")
    _check_interval(name, value, low, high)
    return value


def _boxes(area: int, scale: Any, ratio: Any) -> Iterator[tuple[int, int]]:
    """Pairs of sides that cover a share `scale` of the area, the first `ratio` times the second."""
    for _ in range(_ATTEMPTS):
        covered = np.random.uniform(*scale) * area
        aspect = math.exp(np.random.uniform(*np.log(ratio)))
        yield round(math.sqrt(covered * aspect)), round(math.sqrt(covered / aspect))


class _Random(BaseTransform):
    def _result_size(self) -> Any:
        """The height and width of the results, with None where they vary. None if unchanged."""
        return getattr(self, "size", (None, None) if getattr(self, "expand", False) else None)

    def _get_apply(self, key: str) -> Any:
        return self._apply_or_record if key == "image" else super()._get_apply(key)

    def _apply_or_record(self, item: Any) -> Any:
        recorded = F._is_tensor_image(item) and not isinstance(item, Tensor)
        return callbacks.augment_image(item, self) if recorded else self._apply_image(item)


class _Occasional(_Random):
    def __init__(self, prob: float = 0.5, keys: Any = None) -> None:
        super().__init__(keys)
        if not 0 <= prob <= 1:
            raise AssertionError(f"prob must be from 0 to 1, but received {prob}")
        self.prob = prob


class RandomHorizontalFlip(_Occasional):
    """Swaps left and right, with probability `prob`."""

    def _apply_image(self, item: Any) -> Any:
        return F.hflip(item) if random.random() < self.prob else item


class RandomVerticalFlip(_Occasional):
    """Swaps top and bottom, with probability `prob`."""

    def _apply_image(self, item: Any) -> Any:
        return F.vflip(item) if random.random() < self.prob else item


class RandomCrop(_Random):
    """Pads an image if asked, then keeps a rectangle of a given size from anywhere in it."""

    def __init__(
        self,
        size: IntsLike,
        padding: IntsLike | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Any = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.padding, self.pad_if_needed = F._pair(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _spare(self, img: Any) -> Any:
        return [old - new for old, new in zip(F._size(img), self.size, strict=True)]

    def _apply_image(self, item: Any) -> Any:
        if self.padding is not None:
            item = F.pad(item, self.padding, self.fill, self.padding_mode)
        rows, columns = self._spare(item)
        if self.pad_if_needed:
            for padding in ((-columns, 0), (0, -rows)):
                if max(padding) > 0:
                    item = F.pad(item, padding, self.fill, self.padding_mode)
        spare = self._spare(item)
        if min(spare) < 0:
            raise ValueError(f"cannot crop {self.size} from an image of size {F._size(item)}")
        top, left = (random.randint(0, room) for room in spare) if any(spare) else spare
        return F.crop(item, top, left, *self.size)


class RandomResizedCrop(_Random):
    """Resizes a rectangle that covers a share `scale` of the image, of width to height `ratio`."""

    def __init__(
        self,
        size: IntsLike,
        scale: Any = (0.08, 1.0),
        ratio: Any = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Any = None,
    ) -> None:
        super().__init__(keys)
        _check_interval("scale", scale)
        _check_interval("ratio", ratio)
        self.size, self.interpolation = F._pair(size), interpolation
        self.scale, self.ratio = scale, ratio

    def _rectangle(self, height: int, width: int) -> tuple[int, int, int, int]:
        for w, h in _boxes(height * width, self.scale, self.ratio):
            if 0 < w <= width and 0 < h <= height:
                return random.randint(0, height - h), random.randint(0, width - w), h, w
        h, w = min(height, round(width / self.ratio[0])), min(width, round(height * self.ratio[1]))
        return (height - h) // 2, (width - w) // 2, h, w

    def _apply_image(self, item: Any) -> Any:
        kept = F.crop(item, *self._rectangle(*F._size(item)))
        return F.resize(kept, self.size, self.interpolation)


class RandomRotation(_Random):
    """Turns by an angle from an interval, or of up to `degrees` either way."""

    def __init__(
        self,
        degrees: Any,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Any = None,
        fill: Any = 0,
        keys: Any = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = _around("degrees", degrees), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _apply_image(self, item: Any) -> Any:
        angle = random.uniform(*self.degrees)
        return F.rotate(item, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(_Random):
    """`affine` with arguments drawn from intervals. `translate` is a share of (width, height)."""

    def __init__(
        self,
        degrees: Any,
        translate: Any = None,
        scale: Any = None,
        shear: Any = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Any = None,
        keys: Any = None,
    ) -> None:
        super().__init__(keys)
        if translate is not None:
            _check_interval("translate", sorted(translate), high=1)
        if scale is not None:
            _check_interval("scale", scale)
        if shear is not None and np.size(shear) != 4:
            shear = _around("shear", shear)
        if center is not None and len(center) != 2:
            raise ValueError(f"center must be (x, y), but received {center}")
        self.degrees, self.translate = _around("degrees", degrees), translate
        self.scale, self.shear = scale, shear
        self.interpolation, self.fill, self.center = interpolation, fill, center

    def _apply_image(self, item: Any) -> Any:
        angle, move, shear = random.uniform(*self.degrees), [0, 0], [0.0, 0.0]
        if self.translate is not None:
            reaches = np.multiply(self.translate, F._size(item)[::-1])
            move = [int(random.uniform(-reach, reach)) for reach in reaches]
        scale = 1.0 if self.scale is None else random.uniform(*self.scale)
        for axis, interval in enumerate(np.reshape(self.shear or (), (-1, 2))):
            shear[axis] = random.uniform(*interval)
        return F.affine(item, angle, move, scale, shear, self.interpolation, self.fill, self.center)


class RandomPerspective(_Occasional):
    """With probability `prob`, pulls each corner in by up to `distortion_scale` of half a side."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Any = None,
    ) -> None:
        super().__init__(prob, keys)
        _check_interval("distortion_scale", (0, distortion_scale), high=1)
        self.distortion_scale, self.interpolation, self.fill = distortion_scale, interpolation, fill

    def _pulled(self, coordinate: int, side: int) -> int:
        reach = int(self.distortion_scale * (side // 2)) + 1
        return int(random.uniform(side - reach, side) if coordinate else random.uniform(0, reach))

    def _apply_image(self, item: Any) -> Any:
        if random.random() >= self.prob:
            return item
        h, w = F._size(item)
        corners = [(0, 0), (w - 1, 0), (w - 1, h - 1), (0, h - 1)]
        pulled = [(self._pulled(x, w), self._pulled(y, h)) for x, y in corners]
        return F.perspective(item, corners, pulled, self.interpolation, self.fill)


class RandomErasing(_Occasional):
    """With probability `prob`, fills a rectangle with `value`. "random" stands for noise."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Any = (0.02, 0.33),
        ratio: Any = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Any = None,
    ) -> None:
        super().__init__(prob, keys)
        _check_interval("scale", scale, high=1)
        _check_interval("ratio", ratio)
        if isinstance(value, str) and value != "random":
            raise ValueError(f'value must be a number, a colour or "random", not {value!r}')
        self.scale, self.ratio, self.value, self.inplace = scale, ratio, value, inplace

    def _filling(self, img: Any, h: int, w: int) -> Any:
        noise = isinstance(self.value, str)
        if not F._is_tensor_image(img):
            return np.random.normal(size=(h, w, *np.shape(img)[2:])) * 255 if noise else self.value
        values = (
            np.random.normal(size=(img.shape[-3], h, w))
            if noise
            else np.reshape(self.value, (-1, 1, 1))
        )
        return conversion.to_tensor(values, img.dtype, img.place)

    def _apply_image(self, item: Any) -> Any:
        height, width = F._size(item)
        if random.random() < self.prob:
            for h, w in _boxes(height * width, self.scale, self.ratio):
                if h < height and w < width:
                    filling = self._filling(item, h, w)
                    top, left = np.random.randint(height - h + 1), np.random.randint(width - w + 1)
                    return F.erase(item, top, left, h, w, filling, self.inplace)
        return item


def _check_input(value: Any, name: str, center: float = 1, bound: Any = (0, math.inf)) -> Any:
    """The interval of a colour factor, or None if it changes nothing."""
    low, high = _around(name, value, center, *bound)
    return None if low == high == center else [low, high]


class _Jitter(_Random):
    _quality: str

    def __init__(self, value: Any, keys: Any = None) -> None:
        super().__init__(keys)
        limits = (0, (-0.5, 0.5)) if self._quality == "hue" else (1, (0, math.inf))
        self.value = _check_input(value, self._quality, *limits)

    def _apply_image(self, item: Any) -> Any:
        adjust = getattr(F, f"adjust_{self._quality}")
        return item if self.value is None else adjust(item, random.uniform(*self.value))


class BrightnessTransform(_Jitter):
    """Scales the brightness by a factor within `value` of 1."""

    _quality = "brightness"


class ContrastTransform(_Jitter):
    """Scales the contrast by a factor within `value` of 1."""

    _quality = "contrast"


class SaturationTransform(_Jitter):
    """Scales the saturation by a factor within `value` of 1."""

    _quality = "saturation"


class HueTransform(_Jitter):
    """Moves the hue by up to `value` of a turn."""

    _quality = "hue"


class ColorJitter(_Random):
    """Changes brightness, contrast, saturation and hue, in a random order."""

    def __init__(
        self,
        brightness: Any = 0,
        contrast: Any = 0,
        saturation: Any = 0,
        hue: Any = 0,
        keys: Any = None,
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast = brightness, contrast
        self.saturation, self.hue = saturation, hue

    def _apply_image(self, item: Any) -> Any:
        kinds = BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform
        values = {kind: getattr(self, kind._quality) for kind in kinds}
        steps = [kind(value) for kind, value in values.items() if value is not None]
        random.shuffle(steps)
        return Compose(steps)(item)


export(globals())
