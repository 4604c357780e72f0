"""Inception v3 (Szegedy et al., 2016)."""

from __future__ import annotations

from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.tensor.manipulation import concat, flatten
from paddleshim.vision.models._parts import chain, classic_dropout, conv_unit, uniform
from paddleshim.vision.models._weights import variant

_ROW, _COLUMN = (1, 7), (7, 1)
_FORK = [(1, 3), (3, 1)]


class _Mixed(nn.Layer):
    """Branches side by side, each a list of `(channels, kernel size)`, and a pooling branch.

    A list of kernel sizes is applied in parallel. Without `pooled` channels, the block halves the
    image, in the last layer of each branch.
    """

    def __init__(self, inputs: int, pooled: int | None, **branches: list[tuple[int, Any]]) -> None:
        super().__init__()
        self.outputs, self._routes = pooled or inputs, []
        for branch, steps in branches.items():
            channels, route = inputs, []
            for number, (width, size) in enumerate(steps, start=1):
                name = f"{branch}_{number}" if len(steps) > 1 else branch
                forks = (
                    {f"{name}a": size[0], f"{name}b": size[1]} if size is _FORK else {name: size}
                )
                halving = {"stride": 2, "padding": 0} if not pooled and number == len(steps) else {}
                for name, size in forks.items():
                    self.add_sublayer(name, conv_unit(channels, width, size, **halving))
                channels = width * len(forks)
                route.append(list(forks))
            self.outputs += channels
            self._routes.append(route)
        self.branch_pool = nn.AvgPool2D(3, 1, 1, exclusive=False) if pooled else nn.MaxPool2D(3, 2)
        self._routes.append([["branch_pool"]])
        if pooled:
            self.branch_pool_conv = conv_unit(inputs, pooled, 1)
            self._routes[-1].append(["branch_pool_conv"])

    def forward(self, x: TensorLike) -> TensorLike:
        results = []
        for route in self._routes:
            ys = [x]
            for names in route:
                ys = [getattr(self, name)(ys[0]) for name in names]
            results += ys
        return concat(results, 1)


def _blocks() -> list[tuple[int | None, dict[str, Any]]]:
    """The arguments of each `_Mixed`."""
    double = [(64, 1), (96, 3), (96, 3)]
    five = {"branch1x1": [(64, 1)], "branch5x5": [(48, 1), (64, 5)], "branch3x3dbl": double}
    sevens = [
        {
            "branch1x1": [(192, 1)],
            "branch7x7": [(n, 1), (n, _ROW), (192, _COLUMN)],
            "branch7x7dbl": [(n, 1), (n, _COLUMN), (n, _ROW), (n, _COLUMN), (192, _ROW)],
        }
        for n in (128, 160, 160, 192)
    ]
    seven_then_three = [(192, 1), (192, _ROW), (192, _COLUMN), (192, 3)]
    forked = {
        "branch1x1": [(320, 1)],
        "branch3x3": [(384, 1), (384, _FORK)],
        "branch3x3dbl": [(448, 1), (384, 3), (384, _FORK)],
    }
    return [
        *((pooled, five) for pooled in (32, 64, 64)),
        (None, {"branch3x3": [(384, 3)], "branch3x3dbl": double}),
        *((192, seven) for seven in sevens),
        (None, {"branch3x3": [(192, 1), (320, 3)], "branch7x7x3": seven_then_three}),
        *[(192, forked)] * 2,
    ]


class InceptionV3(nn.Layer):
    """Inception blocks with factorised convolutions, for images of 299x299."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self.inception_stem = chain(
            conv_1a_3x3=conv_unit(3, 32, 3, 2, padding=0),
            conv_2a_3x3=conv_unit(32, 32, 3, padding=0),
            conv_2b_3x3=conv_unit(32, 64, 3),
            max_pool=nn.MaxPool2D(3, 2),
            conv_3b_1x1=conv_unit(64, 80, 1),
            conv_4a_3x3=conv_unit(80, 192, 3, padding=0),
            last_pool=nn.MaxPool2D(3, 2),
        )
        self.inception_block_list, channels = nn.LayerList(), 192
        for pooled, branches in _blocks():
            self.inception_block_list.append(block := _Mixed(channels, pooled, **branches))
            channels = block.outputs
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout = classic_dropout(0.2)
            self.fc = nn.Linear(channels, num_classes, uniform(channels))

    def forward(self, x: TensorLike) -> TensorLike:
        for block in (self.inception_stem, *self.inception_block_list):
            x = block(x)
        x = self.avg_pool(x) if self.with_pool else x
        return self.fc(self.dropout(flatten(x, 1))) if self.num_classes > 0 else x


inception_v3 = variant("inception_v3", InceptionV3)

export(globals())
