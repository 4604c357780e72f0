"""The workloads in hand-written torch, with its fastest optimisers. Only their cost is compared."""

import itertools
import os

import torch
import torch.nn.functional as F
from torch import nn

SCALE = int(os.environ.get("BENCHMARK_SCALE", "1"))
DEVICE = "cpu" if os.environ.get("PADDLESHIM_DEVICE") else "cuda"


def batch(size, *shape):
    return torch.randn(size * SCALE, *shape, device=DEVICE)


def labels(count):
    return torch.randint(10, (count * SCALE,), device=DEVICE)


def trainer(net, loss_of, optimizer=torch.optim.Adam, **options):
    optimizer = optimizer(net.to(DEVICE).parameters(), 1e-4, fused=True, **options)

    def step():
        loss = loss_of(net)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def mlp(*sizes, act):
    layers = [m for a, b in itertools.pairwise(sizes) for m in (nn.Linear(a, b), act())]
    return nn.Sequential(*layers[:-1])


def convolution(inputs, outputs, size, stride=1, groups=1, relu=True):
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(True) if relu else nn.Identity())


class Residual(nn.Module):
    def __init__(self, inputs, width, stride, bottleneck):
        super().__init__()
        self.outputs = width * (4 if bottleneck else 1)
        body = [convolution(inputs, width, 1)] if bottleneck else []
        body.append(convolution(width if bottleneck else inputs, width, 3, stride))
        body.append(convolution(width, self.outputs, 1 if bottleneck else 3, relu=False))
        self.body, self.skip = nn.Sequential(*body), nn.Identity()
        if inputs != self.outputs:
            self.skip = convolution(inputs, self.outputs, 1, stride, relu=False)

    def forward(self, x):
        return torch.relu_(self.body(x).add_(self.skip(x)))


def with_head(layers, width, classes):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))


def resnet(depths, bottleneck, classes):
    layers, width = [convolution(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate(depths):
        for at in range(depth):
            layers.append(Residual(width, 64 << stage, 2 if stage and not at else 1, bottleneck))
            width = layers[-1].outputs
    return with_head(layers, width, classes)


def small_ops():
    x, w = torch.randn(4, 4, device=DEVICE), torch.randn(4, 4, device=DEVICE) / 4

    def step():
        y = x
        for _ in range(100):
            y = torch.tanh(torch.matmul(y, w) + x * 0.5).reshape(4, 4)
        return y.sum().item()

    return step


def classification(net, x, y, *optimizer, **options):
    return trainer(net, lambda net: F.cross_entropy(net(x), y), *optimizer, **options)


def mlp_train():
    return classification(mlp(784, 256, 256, 10, act=nn.ReLU), batch(64, 784), labels(64))


def resnet18_train():
    net = resnet([2, 2, 2, 2], False, 10)
    return classification(net, batch(16, 3, 64, 64), labels(16), torch.optim.SGD, momentum=0.9)


def resnet50_train():
    net = resnet([3, 4, 6, 3], True, 10)
    return classification(net, batch(8, 3, 224, 224), labels(8), torch.optim.SGD, momentum=0.9)


def transformer_train():
    layer = nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True)
    x, y = batch(8, 128, 256), batch(8, 128, 256)
    net = nn.TransformerEncoder(layer, 2)
    return trainer(net, lambda net: F.mse_loss(net(x), y), torch.optim.AdamW)


def lstm_train():
    x, y = batch(32, 50, 128), batch(32, 50, 256)
    return trainer(nn.LSTM(128, 256, batch_first=True), lambda net: F.mse_loss(net(x)[0], y))


def pinn_train():
    x = batch(1024, 1).requires_grad_()

    def loss(net):
        u = net(x)
        (u_x,) = torch.autograd.grad(u.sum(), x, create_graph=True)
        (u_xx,) = torch.autograd.grad(u_x.sum(), x, create_graph=True)
        return ((u_xx + u - 1.0) ** 2).mean()

    return trainer(mlp(1, 32, 32, 32, 1, act=nn.Tanh), loss)


def static_mlp_train():
    x, y = batch(32, 64), batch(32, 64)
    return trainer(mlp(*[64] * 9, act=nn.Tanh), lambda net: F.mse_loss(net(x).tanh(), y))


def static_second_order():
    x = batch(1000, 1000).requires_grad_()

    def step():
        y = torch.tanh(x * x) * torch.sigmoid(x)
        (y,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        (y,) = torch.autograd.grad(y.sum(), x)
        return (y * y).mean().item()

    return step


def classifier(net):
    net, x = net.eval().to(DEVICE, memory_format=torch.channels_last), batch(1, 3, 224, 224).cpu()
    return torch.inference_mode()(lambda: net(x.to(DEVICE)).abs().mean().item())


def resnet50_predict():
    return classifier(resnet([3, 4, 6, 3], True, 1000))


def mobilenet_predict():
    widths = [32, 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]
    layers = [convolution(3, 32, 3, 2)]
    for a, b in itertools.pairwise(widths):
        layers += [convolution(a, a, 3, 2 if b > a > 32 else 1, a), convolution(a, b, 1)]
    return classifier(with_head(layers, 1024, 1000))
