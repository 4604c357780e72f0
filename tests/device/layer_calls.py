"""A call of each layer that no row of the operator tables has."""

import paddleshim as paddle
from paddleshim import nn

#: Containers and bases, which compute nothing.
ABSTRACT = [
    "Layer",
    "LayerDict",
    "LayerList",
    "ParameterDict",
    "ParameterList",
    "RNNBase",
    "RNNCellBase",
]

RANKED = {
    "AdaptiveAvgPool{}D": (2,),
    "AdaptiveMaxPool{}D": (2,),
    "AvgPool{}D": (2,),
    "LPPool{}D": (2, 2),
    **{f"{kind}Pad{{}}D": (1,) for kind in ("", "Circular", "Reflection", "Replication", "Zero")},
    "ConstantPad{}D": (1, 0.5),
    "Dropout{}D": (),
    "FractionalMaxPool{}D": (2,),
    "UpsamplingNearest{}D": (None, 2),
}
ON_IMAGES = {
    **dict.fromkeys(["AlphaDropout", "Dropout", "FeatureAlphaDropout", "Identity", "RReLU"], ()),
    "Sequential": (),
    "SyncBatchNorm": (2,),
}


def x(*shape):
    return paddle.randn(shape).requires_grad_()


def labels(*shape):
    return paddle.zeros(shape, "int64")


def calls():
    """For each name, a function that builds the layer and calls it."""
    sized = {name: (arguments, 2) for name, arguments in ON_IMAGES.items()}
    for pattern, arguments in RANKED.items():
        sized.update({pattern.format(rank): (arguments, rank) for rank in (1, 2, 3)})

    def call(name, arguments, rank):
        return lambda: getattr(nn, name)(*arguments)(x(2, 2, *[4] * rank))

    return {
        **{name: call(name, *how) for name, how in sized.items() if hasattr(nn, name)},
        "AdaptiveLogSoftmaxWithLoss": lambda: nn.AdaptiveLogSoftmaxWithLoss(8, 6, [2])(
            x(3, 8), labels(3)
        ),
        "HuberLoss": lambda: nn.HuberLoss()(x(3), x(3)),
        "MaxUnPool1D": lambda: nn.MaxUnPool1D(2)(x(2, 2, 3), labels(2, 2, 3)),
    }
