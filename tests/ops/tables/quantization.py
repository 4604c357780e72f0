from ops.table import call, expr, f32, tensor

Q = "paddle.nn.quant.quant_layers"
CHANNELS = "weight_quantize_type='channel_wise_abs_max'"
MOVING = "activation_quantize_type='moving_average_abs_max'"
REFLECTING = "nn.Conv2D(2, 3, 2, 2, 1, padding_mode='reflect')"
STEPS = "a staircase has no second derivative, and its scales are state"


def rounding(source, **names):
    return expr(source, **names).without("second", "vmap", "dual", because=STEPS)


def fixed(source, **names):
    checks = "gradient", "second", "forward", "dual", "static", "unknown", "vmap"
    return expr(f"paddle.nn.quant.format.{source}", **names).without(*checks, because="for export")


ROWS = [
    rounding(f"{Q}.FakeQuantAbsMax(quant_bits=3)(x)", x=f32(2, 5)),
    rounding(f"{Q}.FakeQuantAbsMax(quant_bits=2)(x)", x=tensor([-2.0, -1.0, 0.0, 1.0])),
    rounding(f"{Q}.FakeQuantAbsMax()(x)", x=tensor([0.0, 0.0])),
    rounding(
        f"{Q}.FakeQuantChannelWiseAbsMax(None, 3, 4, 1, quant_on_weight=True)(x)", x=f32(2, 3, 2)
    ),
    rounding(f"{Q}.FakeQuantMovingAverageAbsMax(moving_rate=0.5, quant_bits=4)(x)", x=f32(6)),
    rounding(f"{Q}.QuantizedLinear(filled(nn.Linear(3, 2)), 4, 3, {CHANNELS})(x)", x=f32(2, 3)),
    rounding(
        f"{Q}.QuantizedConv2D(filled({REFLECTING}), 4, {MOVING})(x)",
        x=f32(1, 2, 3, 3),
    ),
    rounding(
        f"{Q}.QuantizedConv2DTranspose(filled(nn.Conv2DTranspose(2, 3, 2)), 3, {CHANNELS})(x)",
        x=f32(1, 2, 2, 2),
    ),
    rounding(
        f"{Q}.QuantizedMatmul(activation_bits=3)(x, y, False, True)", x=f32(2, 3), y=f32(2, 3)
    ),
    rounding(f"{Q}.FakeQuantMAOutputScaleLayer(nn.Tanh(), activation_bits=3)(x)", x=f32(5)),
    fixed("LinearQuanter([7.0], [0.0], -1, 4)(x)", x=tensor([-9.0, -2.5, 0.5, 1.5, 9.0])),
    fixed("LinearQuanter([1.0, 2.0], [0.0, 0.0], 1)(x)", x=f32(3, 2)),
    fixed("LinearQuanter([2.0], [0.0], -1, (4, 3))(x)", x=f32(5)),
    fixed("LinearQuanter([[1.0], [2.0]], [[0.0], [0.0]], -1, 4, 2)(x)", x=f32(4, 1)),
    fixed("LinearDequanter([1.0, 2.0], [0.0, 0.0], 0)(x)", x=f32(2, 3)),
    call("incubate.softmax_mask_fuse", f32(1, 2, 2, 3), f32(1, 1, 2, 3).constant()),
    call("incubate.identity_loss", f32(2, 3), "mean"),
    call("incubate.identity_loss", f32(2, 3), 0),
]
