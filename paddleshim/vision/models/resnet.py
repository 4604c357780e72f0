"""ResNet (He et al., 2015), with its ResNeXt and wide variants."""

from __future__ import annotations

from typing import Any

from paddleshim import nn
from paddleshim._core.aliases import IntsLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim.vision.models._parts import classify
from paddleshim.vision.models._weights import variant

_BLOCKS_BY_DEPTH = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


class _Block(nn.Layer):
    """Adds `_branch(x)` to its input, or to `downsample` of it."""

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: IntsLike = 1,
        downsample: Any = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Any = None,
    ) -> None:
        super().__init__()
        self._norm_layer = norm_layer or nn.BatchNorm2D
        self._build(inplanes, planes, stride, groups, base_width, dilation)
        self.relu, self.downsample, self.stride = nn.ReLU(), downsample, stride

    def _unit(self, inputs: int, outputs: int, size: int, *window: Any) -> Any:
        return nn.Conv2D(inputs, outputs, size, *window, bias_attr=False), self._norm_layer(outputs)

    def _first_two(self, x: Any) -> Any:
        return self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))

    def forward(self, x: TensorLike) -> TensorLike:
        return self.relu(self._branch(x) + (x if self.downsample is None else self.downsample(x)))


class BasicBlock(_Block):
    """Two 3x3 convolutions beside a shortcut."""

    expansion = 1

    def _build(
        self, inplanes: int, planes: int, stride: Any, groups: int, base_width: int, dilation: int
    ) -> None:
        if dilation > 1:
            raise NotImplementedError("BasicBlock has no dilation")
        self.conv1, self.bn1 = self._unit(inplanes, planes, 3, stride, 1)
        self.conv2, self.bn2 = self._unit(planes, planes, 3, 1, 1)

    _branch = _Block._first_two


class BottleneckBlock(_Block):
    """A 3x3 convolution between two 1x1 ones, beside a shortcut."""

    expansion = 4

    def _build(
        self, inplanes: int, planes: int, stride: Any, groups: int, base_width: int, dilation: int
    ) -> None:
        width = planes * base_width // 64 * groups
        self.conv1, self.bn1 = self._unit(inplanes, width, 1)
        self.conv2, self.bn2 = self._unit(width, width, 3, stride, dilation, dilation, groups)
        self.conv3, self.bn3 = self._unit(width, planes * self.expansion, 1)

    def _branch(self, x: Any) -> Any:
        return self.bn3(self.conv3(self.relu(self._first_two(x))))


class ResNet(nn.Layer):
    """A residual network. With `num_classes` of 0 or less it gives features."""

    def __init__(
        self,
        block: Any,
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        check_choice("depth", depth, _BLOCKS_BY_DEPTH)
        self.groups, self.base_width, self.inplanes, self.dilation = groups, width, 64, 1
        self.num_classes, self.with_pool = num_classes, with_pool
        self._norm_layer = nn.BatchNorm2D
        self.conv1, self.bn1 = nn.Conv2D(3, 64, 7, 2, 3, bias_attr=False), self._norm_layer(64)
        self.relu, self.maxpool = nn.ReLU(), nn.MaxPool2D(3, 2, 1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            self._make_layer(block, 64 << stage, count, 2 if stage else 1)
            for stage, count in enumerate(_BLOCKS_BY_DEPTH[depth])
        )
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> Any:
        inputs, self.inplanes = self.inplanes, planes * block.expansion
        dilation, shortcut = self.dilation, None
        if dilate:
            self.dilation, stride = dilation * stride, 1
        if (stride, inputs) != (1, self.inplanes):
            projection = nn.Conv2D(inputs, self.inplanes, 1, stride, bias_attr=False)
            shortcut = nn.Sequential(projection, self._norm_layer(self.inplanes))
        options = {
            "groups": self.groups,
            "base_width": self.base_width,
            "norm_layer": self._norm_layer,
        }
        first = block(inputs, planes, stride, shortcut, dilation=dilation, **options)
        return nn.Sequential(
            first, *(block(self.inplanes, planes, **options) for _ in range(blocks - 1))
        )

    def forward(self, x: TensorLike) -> TensorLike:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return classify(self, x, "avgpool", "fc")


resnet18 = variant("resnet18", ResNet, BasicBlock, 18)
resnet34 = variant("resnet34", ResNet, BasicBlock, 34)
resnet50 = variant("resnet50", ResNet, BottleneckBlock, 50)
resnet101 = variant("resnet101", ResNet, BottleneckBlock, 101)
resnet152 = variant("resnet152", ResNet, BottleneckBlock, 152)
resnext50_32x4d = variant("resnext50_32x4d", ResNet, BottleneckBlock, 50, groups=32, width=4)
resnext50_64x4d = variant("resnext50_64x4d", ResNet, BottleneckBlock, 50, groups=64, width=4)
resnext101_32x4d = variant("resnext101_32x4d", ResNet, BottleneckBlock, 101, groups=32, width=4)
resnext101_64x4d = variant("resnext101_64x4d", ResNet, BottleneckBlock, 101, groups=64, width=4)
resnext152_32x4d = variant("resnext152_32x4d", ResNet, BottleneckBlock, 152, groups=32, width=4)
resnext152_64x4d = variant("resnext152_64x4d", ResNet, BottleneckBlock, 152, groups=64, width=4)
wide_resnet50_2 = variant("wide_resnet50_2", ResNet, BottleneckBlock, 50, width=128)
wide_resnet101_2 = variant("wide_resnet101_2", ResNet, BottleneckBlock, 101, width=128)

export(globals())
