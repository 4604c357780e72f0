from ops.table import call, expr, f32, f64

IMAGE, FILTER = f32(2, 2, 4, 5), f32(2, 2, 3, 2)
PAIRS = [[0, 0], [1, 0], [2, 1], [0, 0]]

ROWS = [
    call("F.conv1d", f32(2, 2, 6), f32(4, 1, 3), f32(4), stride=2, padding=1, groups=2),
    call("F.conv1d", f64(2, 6, 2), f64(3, 2, 2), padding=[2, 0], dilation=2, data_format="NLC"),
    call("F.conv1d", f32(1, 1, 6), f32(1, 1, 3), padding="same", dilation=2),
    call("F.conv2d", IMAGE, FILTER, f32(2)),
    call("F.conv2d", IMAGE, FILTER, stride=[2, 1], padding=[1, 0], dilation=[1, 2]),
    call("F.conv2d", IMAGE, FILTER, stride=2, padding="SAME"),
    call("F.conv2d", IMAGE, FILTER, stride=2, padding="VALID"),
    call("F.conv2d", IMAGE, FILTER, stride=2, padding=[1, 0, 0, 2]),
    call("F.conv2d", IMAGE, f32(4, 1, 2, 2), f32(4), stride=2, groups=2),
    call("F.conv2d", f32(1, 3, 3, 2), FILTER, f32(2), padding=PAIRS, data_format="NHWC"),
    call("F.conv3d", f32(1, 2, 3, 3, 3), f32(2, 2, 2, 2, 2), f32(2), 2, [1, 0, 0, 1, 1, 1]),
    call("F.conv3d", f32(1, 3, 3, 3, 2), f32(2, 1, 2, 1, 2), groups=2, data_format="NDHWC"),
    call("F.conv1d_transpose", f32(2, 2, 3), f32(2, 2, 3), f32(4), 2, 1, 1, groups=2),
    call(
        "F.conv1d_transpose", f32(1, 3, 2), f32(2, 1, 3), stride=2, output_size=8, data_format="NLC"
    ),
    call("F.conv2d_transpose", f32(1, 2, 2, 3), FILTER, f32(2), stride=2, padding=1, dilation=2),
    call("F.conv2d_transpose", f32(1, 2, 2, 3), FILTER, stride=2, padding="SAME"),
    call("F.conv2d_transpose", f32(1, 2, 2, 3), FILTER, f32(2), 2, [1, 0, 0, 2], [1, 0]),
    call(
        "F.conv2d_transpose",
        f32(1, 2, 2, 2),
        FILTER,
        stride=2,
        output_size=[6, 4],
    ),
    call(
        "F.conv2d_transpose", f32(1, 2, 2, 2), f32(2, 1, 2, 2), f32(2), groups=2, data_format="NHWC"
    ),
    call("F.conv3d_transpose", f32(1, 1, 2, 2, 2), f32(1, 1, 2, 3, 2), f32(1), 2, 1, 1),
    expr("filled(nn.Conv1D(2, 2, 3, padding=2, padding_mode='circular'))(x)", x=f32(1, 2, 4)),
    expr("filled(nn.Conv2D(2, 2, 3, 2, 1, padding_mode='reflect'))(x)", x=IMAGE),
    expr("filled(nn.Conv3D(1, 2, 2, bias_attr=False))(x)", x=f32(1, 1, 2, 3, 2)),
    expr("filled(nn.Conv1DTranspose(2, 2, 2, 2, 0, 1, 2))(x)", x=f32(1, 2, 2)),
    expr("filled(nn.Conv2DTranspose(2, 1, 2, 2, 0, 1))(x, output_size=[4, 5])", x=f32(1, 2, 2, 2)),
    expr("filled(nn.Conv3DTranspose(1, 1, 2, dilation=2))(x)", x=f32(1, 1, 1, 2, 1)),
]
