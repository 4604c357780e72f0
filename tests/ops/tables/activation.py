import numpy as np
from ops.table import call, expr, f16, f32, f64, tensor

PLAIN = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid
log_softmax mish relu relu6 selu silu softmax softplus softshrink softsign swish tanhshrink
thresholded_relu""".split()  # noqa: SIM905
LAYERS = """CELU(0.5) ELU(0.5) GELU(True) GLU(dim=0) Hardshrink(lambd=1.0) Hardsigmoid() Hardswish()
Hardtanh(-0.5,1.5) LeakyReLU(0.3) LogSigmoid() LogSoftmax(0) Mish() ReLU() ReLU6() SELU(1.5,2.0)
Sigmoid() Silu() Softmax(0) Softplus(2,1) Softshrink(0.2) Softsign() Swish() Tanh() Tanhshrink()
ThresholdedReLU(0.5,-1.0)""".split()  # noqa: SIM905
KINKS = tensor([-30.0, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 30])


def mish(x):
    wide = x.astype("float64")
    return (wide * np.tanh(np.log1p(np.exp(wide)))).astype(x.dtype)


ROWS = [
    *(call(f"F.{name}", f32(2, 3)) for name in PLAIN),
    *(call(f"F.{name}", KINKS) for name in PLAIN),
    *(expr(f"nn.{layer}(x)", x=f32(2, 3)) for layer in LAYERS),
    call("F.mish", f16(8)).expecting(mish, because="Paddle has no float16 kernel on the CPU"),
    call("F.elu", KINKS, alpha=2.0),
    call("F.celu", f32(4), alpha=-2.0),
    call("F.leaky_relu", f32(4), -0.5),
    call("F.hardsigmoid", tensor([-2.0, -1, 0, 3, 4]), slope=0.25, offset=0.25),
    call("F.softmax", f32(2, 3), 0, "float64"),
    call("F.softmax", f32()),
    call("F.log_softmax", f32(2, 3), axis=0, dtype="float64"),
    call("F.prelu", KINKS, tensor([0.25])),
    call("F.prelu", f32(2, 3), f32()),
    call("F.prelu", f32(2, 3, 2), f32(3)),
    call("F.prelu", f32(2, 2, 3), f32(3), "NLC"),
    expr("nn.PReLU(3, 0.1)(x)", x=f32(2, 3)).without(
        "dual", "vmap", because="it makes a parameter"
    ),
    call("F.rrelu", KINKS, training=False),
    call("F.rrelu", f32(5), 0.25, 0.25),
    call("F.maxout", f32(1, 4, 2, 1), 2),
    call("F.maxout", tensor([[[[1.0, 1, 2, 3]]]]), 2, -1),
    expr("nn.Maxout(3, 3)(x)", x=f64(2, 1, 1, 6)),
    expr("nn.Softmax2D()(x)", x=f32(2, 3, 1, 2)),
    call("F.glu", f32(2, 4)),
    call("F.swiglu", f32(2, 4)),
    call("F.swiglu", f32(2, 3), f32(2, 3)),
    *(
        expr(f"F.{name}_(x * 1)", x=f32(2, 3))
        for name in ("relu", "elu", "hardtanh", "leaky_relu", "softmax", "thresholded_relu")
    ),
    expr("F.silu(x * 1, inplace=True)", x=f32(3)),
]
