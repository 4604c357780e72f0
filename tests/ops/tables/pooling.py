import numpy as np
from ops.table import call, expr, f32, f64, positive, tensor

SEQUENCE, IMAGE, VOLUME = f32(2, 1, 7), f32(1, 2, 5, 4), f32(1, 1, 3, 4, 5)
TIES = tensor([[[[1.0, 1.0, 0.0], [1.0, 2.0, 2.0]]]])
WINDOWS = [
    {"kernel_size": 2},
    {"kernel_size": 3, "stride": 2, "padding": 1},
    {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
    {"kernel_size": 3, "stride": 2, "padding": 2},
    {"kernel_size": 3, "stride": 2, "padding": "SAME"},
    {"kernel_size": [3, 2], "stride": 2, "padding": [0, 2, 1, 0]},
    {"kernel_size": 5, "stride": 2},
    {"kernel_size": 2, "padding": "VALID", "data_format": "NHWC"},
]

ROWS = [
    *(call("F.max_pool2d", IMAGE, **window) for window in WINDOWS),
    *(call("F.avg_pool2d", IMAGE, **window) for window in WINDOWS),
    *(call("F.avg_pool2d", IMAGE, exclusive=False, **window) for window in WINDOWS),
    *(call("F.max_pool2d", IMAGE, return_mask=True, **window) for window in WINDOWS[:4]),
    call("F.max_pool2d", TIES, 2, 1, return_mask=True),
    call("F.max_pool1d", f32(1, 1, 5).constant(), 2, 2, 1, True, True),
    call("F.max_pool1d", tensor([[[1.0, 3.0, 2.0]]]), 2, 2, "SAME", True).expecting(
        lambda x: (x[..., 1:], np.array([[[1, 2]]], "int32")), because="Paddle ignores SAME here"
    ),
    call("F.max_pool1d", SEQUENCE, 3, 2, [1, 0]),
    call("F.max_pool3d", VOLUME, 2, ceil_mode=True, return_mask=True),
    call("F.max_pool3d", VOLUME, [1, 2, 2], padding="SAME", data_format="NDHWC"),
    call("F.avg_pool1d", f64(1, 1, 5), 2, 2, 1, False, True),
    call("F.avg_pool1d", f32(1, 1, 5).constant(), 1, 3, ceil_mode=True),
    call("F.avg_pool2d", IMAGE, 3, 2, 1, divisor_override=4),
    call("F.avg_pool3d", VOLUME, 2, padding=[0, 1, 0], ceil_mode=False, divisor_override=3),
    call("F.avg_pool3d", f32(1, 1, 2, 2, 2), 3, 2, 1),
    call("F.lp_pool1d", positive(1, 5, 2), 3, 2, ceil_mode=True, data_format="NLC"),
    call("F.lp_pool2d", IMAGE, 2, 3, 2, 1),
    call("F.lp_pool2d", IMAGE.constant(), float("inf"), 2),
    call("F.adaptive_avg_pool1d", SEQUENCE, 3),
    call("F.adaptive_avg_pool2d", IMAGE, 1),
    call("F.adaptive_avg_pool2d", IMAGE, [3, None], "NHWC"),
    call("F.adaptive_avg_pool2d", IMAGE, [tensor([3], "int32"), 2]),
    call("F.adaptive_avg_pool3d", VOLUME, [2, None, 3]),
    call("F.adaptive_max_pool1d", SEQUENCE, 3, True),
    call("F.adaptive_max_pool2d", IMAGE, [None, 3]),
    call("F.adaptive_max_pool3d", VOLUME, 2, return_indices=True),
    call("F.fractional_max_pool2d", f32(1, 1, 7, 9), [5, 4], random_u=0.3, return_mask=True),
    call("F.fractional_max_pool2d", f32(1, 1, 7, 6), 3, 2, 0.8, True),
    call("F.fractional_max_pool3d", VOLUME, [2, 3, 3], random_u=0.6),
    expr(
        "F.max_unpool1d(*F.max_pool1d(x, 2, return_mask=True), 2, output_size=[2, 1, 7])",
        x=SEQUENCE,
    ),
    expr("nn.MaxUnPool2D(2)(*nn.MaxPool2D(2, return_mask=True)(x), [5, 4])", x=IMAGE),
    expr("nn.MaxUnPool3D(2)(*nn.MaxPool3D(2, return_mask=True)(x))", x=f32(1, 1, 2, 4, 2)),
    expr("nn.AvgPool1D(3, 2, 1, False)(x), nn.MaxPool1D(2)(x), nn.LPPool1D(2, 2)(x)", x=SEQUENCE),
    expr("nn.AvgPool2D(2, divisor_override=1)(x), nn.AdaptiveAvgPool2D(2)(x)", x=IMAGE),
    expr("nn.AdaptiveMaxPool2D(2, True)(x), nn.FractionalMaxPool2D(2, None, 0.5)(x)", x=IMAGE),
]
