from ops.table import call, expr, f32, f64, i64, tensor

SEQUENCE, IMAGE, VOLUME = f32(1, 2, 5), f32(1, 2, 3, 4), f32(1, 1, 2, 3, 2)
PLANE = f32(1, 1, 3, 5)
RESIZES = [
    {"size": [4, 3]},
    {"size": [1, 2]},
    {"scale_factor": 2},
    {"scale_factor": [1.5, 0.7]},
    {"scale_factor": [2, 1.1]},
    {"scale_factor": 1.1},
    {"scale_factor": 1.5, "recompute_scale_factor": True},
]

ROWS = [
    *(
        call("F.pad", x, sides, mode, data_format=layout)
        for mode in ("constant", "reflect", "replicate", "circular")
        for x, sides, layout in [
            (SEQUENCE, [2, 1], None),
            (IMAGE, [1, 2, 0, 1], "NHWC"),
            (VOLUME, [1, 0, 0, 2, 1, 0], "NCDHW"),
        ]
    ),
    call("F.pad", i64(2, 2), [1, 0, 0, 2], value=7),
    call("F.pad", f32(2, 2), [1, 0, 0, 2], pad_from_left_axis=False),
    call("F.pad", IMAGE, (1, 0), value=0.5),
    call("F.pad", SEQUENCE, [-1, 2]),
    call("F.pad", SEQUENCE, [6, 0], "circular"),
    call("F.pad", IMAGE, tensor([1, 0, 0, 1], "int32"), "replicate"),
    expr("nn.Pad1D(1, 'reflect')(x), nn.ConstantPad1D([0, 1], 2.0)(x)", x=SEQUENCE),
    expr("nn.ZeroPad2D(1)(x), nn.CircularPad2D(1)(x), F.zeropad2d(x, [1, 0, 0, 0])", x=PLANE),
    *(
        call("F.interpolate", PLANE, mode=mode, **resize)
        for mode in ("nearest", "bilinear", "bicubic")
        for resize in RESIZES
    ),
    *(call("F.interpolate", PLANE, mode="bilinear", align_mode=1, **r) for r in RESIZES[:4]),
    *(call("F.interpolate", PLANE, mode="bicubic", align_corners=True, **r) for r in RESIZES[:4]),
    call("F.interpolate", f64(1, 2, 3, 2), [3, 4], None, "BILINEAR", True, 1, "NHWC").within(1e-6),
    call("F.interpolate", PLANE, tensor([2, 7], "int32"), mode="bilinear"),
    call("F.interpolate", PLANE, [tensor([2], "int32"), 7]),
    call("F.interpolate", PLANE, scale_factor=tensor([2.0, 0.5]).constant()),
    call("F.interpolate", i64(1, 1, 2, 3), [3, 2]),
    call("F.interpolate", PLANE, [2, 2], mode="area"),
    call("F.interpolate", PLANE, [2, 2], None, "bilinear", False, None, True),
    call("F.interpolate", PLANE, scale_factor=0.7, mode="bicubic", antialias=True),
    call("F.interpolate", PLANE, [2, 3], mode="bilinear", align_corners=True, antialias=True),
    call("F.interpolate", SEQUENCE, [1], mode="linear").without(
        "gradient", because="Paddle sends it all to the first pixel"
    ),
    call("F.interpolate", SEQUENCE, [3], mode="area"),
    call("F.upsample", SEQUENCE, None, 1.7, "linear", False, 1, "NWC"),
    call("F.interpolate", VOLUME, [3, 1, 3], mode="trilinear"),
    call("F.interpolate", VOLUME, scale_factor=1.5, mode="trilinear", align_mode=1),
    call("F.interpolate", VOLUME, scale_factor=1.5),
    expr("nn.Upsample(scale_factor=2)(x), nn.UpsamplingBilinear2D(4)(x)", x=f32(1, 1, 2, 2)),
    *(
        call("F.grid_sample", IMAGE, f32(1, 2, 3, 2), mode, padding, corners)
        for mode in ("bilinear", "nearest")
        for padding in ("zeros", "border", "reflection")
        for corners in (True, False)
    ),
    call("F.grid_sample", VOLUME, f32(1, 2, 1, 3, 3, low=-1.2, high=1.2)),
    call("F.affine_grid", f32(2, 2, 3), [2, 1, 2, 3]),
    call("F.affine_grid", f32(1, 3, 4), tensor([1, 1, 2, 1, 2], "int32"), False),
    call("F.pixel_shuffle", f32(1, 8, 1, 2), 2),
    expr("nn.PixelShuffle(2, 'NHWC')(x)", x=f32(1, 2, 1, 8)),
    call("F.pixel_unshuffle", f32(1, 2, 2, 4), 2),
    expr("nn.PixelUnshuffle(2, 'NHWC')(x)", x=f32(1, 2, 4, 2)),
    call("F.pixel_unshuffle", f32(0, 2, 2, 4).constant(), 2),
    call("F.channel_shuffle", f32(1, 6, 1, 2), 3),
    expr("nn.ChannelShuffle(1, 'NHWC')(x)", x=IMAGE),
    call("F.temporal_shift", f32(4, 5, 1, 2), 2, 0.3),
    call("F.temporal_shift", f32(3, 1, 2, 4), 3, data_format="NHWC"),
    call("F.unfold", IMAGE, 2, 2, [1, 0, 0, 1]),
    expr("nn.Unfold([2, 1], 2, 1, 3)(x)", x=IMAGE),
    call("F.fold", f32(1, 4, 6), [3, 4], 2),
    expr("nn.Fold(output_size=3, kernel_size=2, padding=1, stride=2)(x)", x=f32(1, 8, 4)),
]
