import numpy as np
from ops.table import call, expr, f32, f64, positive, tensor

IMAGE, CHANNELS = f32(2, 4, 2, 3), f32(4)
STATISTICS = CHANNELS.constant(), positive(4).constant()
WRONG = "Paddle's disagrees with finite differences"


def root_mean_square(x, weight):
    inverse = 1 / np.sqrt((x * x).mean((1, 2)) + np.float32(0.1))
    return x * inverse[:, None, None] * weight, inverse


def by_channel_last(x):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + np.float32(1e-5))


ROWS = [
    call("F.batch_norm", IMAGE, *STATISTICS, CHANNELS, CHANNELS, epsilon=0.1),
    call("F.batch_norm", f32(2, 3, 4), *STATISTICS, data_format="NLC"),
    call("F.batch_norm", IMAGE, *STATISTICS, CHANNELS, CHANNELS, True, use_global_stats=True),
    expr("filled(nn.BatchNorm2D(4))(x)", x=IMAGE),
    expr("filled(nn.BatchNorm1D(2, data_format='NLC', weight_attr=False))(x)", x=f32(2, 3, 2)),
    expr("filled(nn.BatchNorm1D(2))(x)", x=f32(1, 2).constant()),
    expr("filled(nn.BatchNorm3D(2, use_global_stats=True))(x)", x=f32(1, 2, 1, 2, 2)),
    expr("filled(nn.BatchNorm(3, 'tanh', data_layout='NHWC'))(x)", x=IMAGE).without(
        "second", because="its parameters are float32"
    ),
    call("F.layer_norm", f32(2, 3), 3, f32(3), f32(3), 5e-4),
    call("F.layer_norm", f64(2, 2, 3), [2, 3], bias=f64(6)),
    expr("filled(nn.LayerNorm([2, 3], eps=5e-4))(x)", x=IMAGE).without("gradient", because=WRONG),
    call("F.group_norm", IMAGE, 2, 0.1, CHANNELS, CHANNELS),
    call("F.group_norm", IMAGE, 2, CHANNELS, CHANNELS, 0.1),
    call("F.group_norm", f32(2, 3, 4), 2, bias=CHANNELS, data_format="NLC").without(
        "gradient", because=WRONG
    ),
    call("F.group_norm", f32(2, 3, 4), 2, 1e-5, CHANNELS, CHANNELS, "NLC"),
    expr("filled(nn.GroupNorm(1, 4))(x)", x=f32(2, 4)),
    call("F.instance_norm", IMAGE, weight=CHANNELS, bias=CHANNELS, eps=0.1),
    call("F.instance_norm", f32(2, 3, 2), data_format="NLC").expecting(
        by_channel_last, because="Paddle ignores the layout"
    ),
    expr("filled(nn.InstanceNorm1D(2))(x)", x=f32(2, 2, 3)),
    expr("nn.InstanceNorm3D(1, weight_attr=False, bias_attr=False)(x)", x=f32(1, 1, 2, 2, 2)),
    call("F.rms_norm", f32(2, 2, 3), [2, 3], f32(2, 3), 0.1).expecting(
        root_mean_square, because="Paddle has it for the GPU only"
    ),
    call("F.local_response_norm", IMAGE, 2, 0.5, 0.6, 2.0),
    expr("nn.LocalResponseNorm(3, 0.5, data_format='NLC')(x)", x=f32(2, 2, 4)),
    call("F.normalize", f32(2, 3)),
    call("F.normalize", f32(2, 3), p=1, axis=0),
    call("F.normalize", f32(2, 3), p=float("inf"), dim=-1),
    call("F.normalize", tensor([[0.0, 0.0], [0.01, 0.02]]), eps=0.1),
    expr("filled(nn.SpectralNorm([2, 3, 2], 1, 2))(x)", x=f32(2, 3, 2)).without(
        "gradient", because=WRONG
    ),
]
