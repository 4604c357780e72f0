"""DenseNet (Huang et al., 2017)."""

from __future__ import annotations

from paddleshim import nn
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.tensor.manipulation import concat
from paddleshim.vision.models._parts import chain, classic_dropout, classify, uniform
from paddleshim.vision.models._weights import variant

#: For each depth: the channels that a layer adds, and the layers in each block.
_DEPTHS = {
    121: (32, (6, 12, 24, 16)),
    161: (48, (6, 12, 36, 24)),
    169: (32, (6, 12, 32, 32)),
    201: (32, (6, 12, 48, 32)),
    264: (32, (6, 12, 64, 48)),
}


def _preactivated(inputs: int, outputs: int, size: int) -> nn.Layer:
    return chain(
        _batch_norm=nn.BatchNorm(inputs, act="relu"),
        _conv=nn.Conv2D(inputs, outputs, size, padding=size // 2, bias_attr=False),
    )


class _DenseLayer(nn.Sequential):
    def __init__(self, inputs: int, hidden: int, growth: int, dropout: float) -> None:
        super().__init__(
            ("bn_ac_func1", _preactivated(inputs, hidden, 1)),
            ("bn_ac_func2", _preactivated(hidden, growth, 3)),
            *([("dropout_func", classic_dropout(dropout))] if dropout else []),
        )

    def forward(self, input: TensorLike) -> TensorLike:
        return concat([input, super().forward(input)], 1)


class DenseNet(nn.Layer):
    """Blocks in which each layer sees the outputs of all the layers before it."""

    def __init__(
        self,
        layers: int = 121,
        bn_size: int = 4,
        dropout: float = 0.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        if layers not in _DEPTHS:
            raise AssertionError(f"layers must be one of {list(_DEPTHS)}, but it is {layers}")
        self.num_classes, self.with_pool = num_classes, with_pool
        growth, self.block_config = _DEPTHS[layers]
        channels = 2 * growth
        self.conv1_func = chain(
            _conv=nn.Conv2D(3, channels, 7, 2, 3, bias_attr=False),
            _batch_norm=nn.BatchNorm(channels, act="relu"),
        )
        self.pool2d_max = nn.MaxPool2D(3, 2, 1)
        self._stages = []
        for stage, count in enumerate(self.block_config, start=2):
            block = self.add_sublayer(f"db_conv_{stage}", nn.Sequential())
            self._stages.append(block)
            for number in range(1, count + 1):
                layer = _DenseLayer(channels, bn_size * growth, growth, dropout)
                block.add_sublayer(f"conv{stage}_{number}", layer)
                channels += growth
            if stage < 5:
                narrow, channels = _preactivated(channels, channels // 2, 1), channels // 2
                transition = chain(conv_ac_func=narrow, pool2d_avg=nn.AvgPool2D(2, 2))
                self._stages.append(self.add_sublayer(f"tr_conv{stage}_blk", transition))
        self.batch_norm = nn.BatchNorm(channels, act="relu")
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(channels, num_classes, uniform(channels))

    def forward(self, input: TensorLike) -> TensorLike:
        for layer in (self.conv1_func, self.pool2d_max, *self._stages, self.batch_norm):
            input = layer(input)
        return classify(self, input, "pool2d_avg", "out")


densenet121 = variant("densenet121", DenseNet, 121)
densenet161 = variant("densenet161", DenseNet, 161)
densenet169 = variant("densenet169", DenseNet, 169)
densenet201 = variant("densenet201", DenseNet, 201)
densenet264 = variant("densenet264", DenseNet, 264)

export(globals())
