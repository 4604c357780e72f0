from ops.table import call, expr, f32

NO_CHANNELS, LAST = f32(2, 0, 4, 4), f32(2, 4, 4, 0)

ROWS = [
    call("F.max_pool2d", NO_CHANNELS, 2, return_mask=True),
    call("F.avg_pool2d", LAST, 3, 2, 1, data_format="NHWC"),
    call("F.adaptive_avg_pool2d", NO_CHANNELS, 3),
    call("F.lp_pool2d", NO_CHANNELS, 2, 2),
    call("F.fractional_max_pool2d", NO_CHANNELS, 3, random_u=0.5),
    call("F.pad", NO_CHANNELS, [1, 0, 2, 1], "reflect"),
    call("F.unfold", NO_CHANNELS, 2),
    call("F.pixel_shuffle", f32(0, 4, 1, 2), 2),
    call("F.pixel_unshuffle", NO_CHANNELS, 2),
    call("F.normalize", f32(2, 0), float("inf")),
    expr("filled(nn.BatchNorm2D(4))(x)", x=NO_CHANNELS),
    expr("filled(nn.InstanceNorm2D(4))(x)", x=NO_CHANNELS),
]
